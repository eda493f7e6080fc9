package provider

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/fake/modelserver"
	"github.com/harness/harness/harness/internal/model"
	"github.com/harness/harness/harness/internal/transcript"
)

// A conversation grows at random, within what the turn loop promises a model.
type conversation struct {
	*rand.Rand
	images   [][]byte
	messages []*transcript.Message
	words    []string // that every request must hold
	results  []string // likewise, in order; empty where the result has no text
}

func pick[T any](c *conversation, options ...T) T { return options[c.IntN(len(options))] }

func (c *conversation) oddText() string {
	return pick(c, "", " \n", "plain", "é😀\u2028<&>", "\xff\xed\xa0\x80", "\x00\x1b", `\ud800`)
}

func (c *conversation) speak() {
	word := fmt.Sprintf("word%d.", len(c.words))
	m := transcript.Say(pick(c, transcript.User, transcript.Host), word)
	for range c.IntN(3) {
		m.Blocks = append(m.Blocks, pick(c,
			transcript.Block{Kind: transcript.Text, Text: c.oddText()},
			transcript.Block{Kind: transcript.Image, MIMEType: "image/jpeg", Data: pick(c, c.images...)}))
	}
	c.messages, c.words = append(c.messages, m), append(c.words, word)
}

func (c *conversation) step() modelserver.Step {
	step := modelserver.Step{Text: strings.ToValidUTF8(c.oddText(), "?"), Reasoning: pick(c, "", "Hm.", "Hm.")}
	for range c.IntN(4) {
		step.Calls = append(step.Calls, modelserver.Call{
			ID:        pick(c, "", "", "same", "functions.add:0", strings.Repeat("x", 70)+fmt.Sprint(c.IntN(9)), "ü"),
			Name:      pick(c, "echo", "gone", "9 bad.name", strings.Repeat("long", 40)),
			Arguments: pick(c, "", `{"n": 1}`, `{"s": "\ud800 \ud83d\ude00"}`),
		})
	}
	switch c.IntN(12) {
	case 0:
		step.Length = true
	case 1:
		step.NoStop = true
	}
	return step
}

// add takes a reply, perhaps edited as a repair would, and answers its calls in any order.
func (c *conversation) add(reply *transcript.Message) {
	m := *reply
	switch c.IntN(8) {
	case 0:
		lost := pick(c, transcript.Reasoning, transcript.Text, transcript.Call)
		m.Blocks = slices.DeleteFunc(slices.Clone(m.Blocks), func(b transcript.Block) bool { return b.Kind == lost })
	case 1: // as if imported
		m.Origin, m.Blocks = transcript.Origin{}, append(slices.Clone(m.Blocks), transcript.Block{Kind: transcript.Text, Text: c.oddText()})
	}
	var answers []*transcript.Message
	for _, call := range m.Calls() {
		word := pick(c, "", fmt.Sprintf("result%d.", len(c.results)))
		result := api.Result{IsError: c.IntN(3) == 0, Content: []api.Content{{Type: "text", Text: word}}}
		for range c.IntN(3) {
			result.Content = append(result.Content, pick(c,
				api.Content{Type: "text", Text: c.oddText()}, api.Content{Type: "audio", Data: []byte{1}},
				api.Content{Type: "image", Data: pick(c, c.images...)},
				api.Content{Type: "resource", Resource: &api.Resource{URI: "a:b", MIMEType: "image/png", Blob: pick(c, c.images...)}}))
		}
		answers, c.results = append(answers, answer(call, result)), append(c.results, word)
	}
	c.Shuffle(len(answers), func(i, j int) { answers[i], answers[j] = answers[j], answers[i] })
	c.messages = append(append(c.messages, &m), answers...)
}

func (c *conversation) check(t *testing.T, got modelserver.Request) {
	t.Helper()
	for _, word := range c.words {
		if !strings.Contains(got.Text(), word) {
			t.Fatalf("%s lost %s: %s", got.Model, word, got.Body)
		}
	}
	if !slices.EqualFunc(got.Results(), c.results, func(r modelserver.Result, word string) bool { return strings.Contains(r.Text, word) }) {
		t.Fatalf("%s got results %v, want %q", got.Model, got.Results(), c.results)
	}
}

func oddTools() []api.Tool {
	var tools []api.Tool
	for i, schema := range []string{
		``, `{"type":"string"}`, `{"anyOf":[{"properties":{"$filter[a]":{"type":"array"}}},{"$ref":"#/nowhere"}]}`,
		`{"properties":{"a":{"type":"string","anyOf":[{"pattern":"x"}],"required":true,"title":"\ud800"},"b":{"items":[true]}}}`,
	} {
		tools = append(tools, api.Tool{Name: strings.Repeat("1 ", i*20) + "echo", InputSchema: []byte(schema)})
	}
	return tools
}

// The server itself fails the test when it has to refuse a request.
func TestAnyHistoryIsAcceptedEverywhere(t *testing.T) {
	server := modelserver.Start(t)
	o, names, tools := options(t, server), append(wires(), dialects()...), oddTools()
	images := [][]byte{picture(t, 1), picture(t, 2), picture(t, 2001), []byte("no image"), nil}
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			c := &conversation{Rand: rand.New(rand.NewPCG(seed, 0)), images: images}
			models, name := map[string]model.Model{}, pick(c, names...)
			for _, name := range names {
				models[name] = open(t, o, name)
			}
			req := model.Request{System: pick(c, "", "Be brief."), Effort: pick(c, "", "none", "high", "high")}
			send := func(m model.Model, step modelserver.Step) (*transcript.Message, []byte) {
				server.Play(step)
				req.Messages = c.messages
				req.Tools, _ = m.Usable(tools)
				reply, err := m.Stream(t.Context(), req, discard)
				if err != nil && !step.NoStop {
					t.Fatal(err)
				}
				c.check(t, server.Requests()[0])
				return reply.Message, server.Requests()[0].Body
			}
			for range 10 {
				for range pick(c, 0, 0, 1, 2) {
					c.speak()
				}
				name = pick(c, name, pick(c, names...))
				reply, _ := send(models[name], c.step())
				c.add(reply)
			}
			for _, name := range names {
				_, incremental := send(models[name], modelserver.Step{})
				if _, fresh := send(open(t, o, name), modelserver.Step{}); !bytes.Equal(incremental, fresh) {
					t.Errorf("%s renders one history in two ways:\n%s\n%s", name, incremental, fresh)
				}
			}
		})
	}
}
