package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/journal"
	"github.com/harness/harness/harness/internal/text"
	"github.com/harness/harness/harness/internal/tools"
	"github.com/harness/harness/harness/internal/tui/style"
)

const (
	maxReplayed   = 20 // turns of a resumed session that are shown
	maxResultRows = 2000
)

// send is a turn on what the person typed.
func (c *Chat) send(ctx context.Context, line string) error {
	images, err := c.mentionedImages(line)
	if err == nil {
		err = c.prepare(ctx)
	}
	if err != nil { // nothing is on record, so the line goes back to the draft with the queue
		c.show(func(v *view) { v.queue = slices.Insert(v.queue, 0, line) })
		return err
	}
	return c.turn(ctx, host.Prompt{Text: line, Images: images})
}

// prepare comes before each turn.
func (c *Chat) prepare(ctx context.Context) error {
	if err := c.askTrust(ctx); err != nil || c.session != nil {
		return err
	}
	return c.switchTo("")
}

func (c *Chat) turn(ctx context.Context, p host.Prompt) error {
	p.Model, p.Images, c.options.Images = c.model(), append(c.options.Images, p.Images...), nil
	outcome, err := c.session.Turn(ctx, p)
	c.measure()
	if err == nil && outcome.Stop != api.StopEnd {
		return errHalt
	}
	return err
}

// mentionedImages reads the images that a line names with @. Other files are for
// the model to read, under the permission rules.
func (c *Chat) mentionedImages(line string) ([]api.Content, error) {
	var images []api.Content
	for _, name := range mentions(line) {
		if !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name))) {
			continue
		}
		path := c.path(name)
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			continue
		}
		image, err := host.ReadImage(path)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
		c.say(markInfo, "Attached "+name+".")
	}
	return images, nil
}

// switchTo opens a session, or with no id a new one. If that fails, the present one stays.
func (c *Chat) switchTo(id string) error {
	o := c.options.Session
	o.ID = id
	next, err := c.host.Session(o)
	if err != nil {
		return err
	}
	return c.replace(next)
}

func (c *Chat) replace(next *host.Session) (err error) {
	if c.session != nil {
		err = c.session.Close()
	}
	c.session = next
	c.measure()
	return err
}

// measure brings the status line in line with the journal.
func (c *Chat) measure() {
	var id string
	var totals journal.Totals
	if c.session != nil {
		id, totals = c.session.ID, c.session.Totals()
	}
	c.events.Flush()
	c.show(func(v *view) {
		s := &v.status
		s.session, s.tokens, s.cost = id, totals.Tokens, totals.Usage.Cost
	})
}

// replay prints the end of the session that is open.
func (c *Chat) replay() error {
	log, err := c.host.Sessions.Read(c.session.ID)
	if err != nil {
		return err
	}
	items, turns := log.Items(), c.session.Totals().Turns
	c.measure()
	c.show(func(v *view) {
		if turns > maxReplayed {
			v.note(markInfo, fmt.Sprintf("`%s session show %s` has %s.", v.name, log.Info.ID, text.Count(turns-maxReplayed, "earlier turn")))
		}
		for _, item := range items {
			if item.Turn > turns-maxReplayed {
				v.replay(item)
			}
		}
		v.print(loose, style.Hang(markInfo.String(), style.Dim.Of(fmt.Sprintf("Resumed session %s, after %s.", log.Info.ID, text.Count(turns, "turn"))), v.width))
	})
	return nil
}

func (v *view) replay(item *journal.Item) {
	switch {
	case item.Kind == "user":
		v.said(strings.TrimSpace(item.Text + strings.Repeat(" [image]", item.Images)))
	case item.Kind == "assistant":
		v.stream(item.Text)
		v.endAnswer()
	case item.Kind == "call":
		e := api.CallEnded{Call: *item.Call, Summary: tools.Summary(*item.Call), IsError: true, Preview: "It never started."}
		if item.Result != nil {
			e.IsError, e.Preview = item.Result.Result.IsError, text.Cut(item.Result.Result.Text(), 600)
		} else if item.Verdict != nil && item.Verdict.Allowed {
			e.Preview = "It started, and how it ended is not on record."
		}
		v.printCall(e)
	case item.Kind == journal.Compaction:
		v.note(markInfo, "What came before was summarised.")
	case item.End != nil && item.End.Stop == api.StopInterrupted:
		v.note(markStop, "Interrupted")
	case item.End != nil && item.End.Error != "":
		v.note(markBad, item.End.Error)
	}
}

// lastResult prints all that the last call returned.
func (c *Chat) lastResult() error {
	var id string
	c.show(func(v *view) { id = v.status.session })
	var log *journal.Log
	var items []*journal.Item
	if id != "" {
		var err error
		if log, err = c.host.Sessions.Read(id); err != nil {
			return err
		}
		items = slices.DeleteFunc(log.Items(), func(item *journal.Item) bool { return item.Result == nil })
	}
	if len(items) == 0 {
		c.say(markInfo, "No call has ended yet.")
		return nil
	}
	last := items[len(items)-1]
	result, err := log.Whole(last.Result)
	if err != nil {
		return err
	}
	rows := strings.Split(style.Clean(text.Cut(strings.TrimRight(result.Text(), "\n"), 100*maxResultRows)), "\n")
	if more := len(rows) - maxResultRows; more > 0 {
		rows = append(rows[:maxResultRows], style.Dim.Of("… "+text.Count(more, "more line")))
	}
	c.print(func(width int) []string {
		return append([]string{callRow(markInfo, *last.Call, tools.Summary(*last.Call), nil, "", width)}, style.Indent("  ", rows)...)
	})
	return nil
}

func (c *Chat) newCommand(context.Context, string) error {
	line := "New session."
	if c.session != nil {
		line += " /resume " + c.session.ID + " goes back."
	}
	c.say(markInfo, line)
	return c.replace(nil)
}

func (c *Chat) resumeCommand(ctx context.Context, id string) (err error) {
	if id == "" {
		if id, err = c.pickSession(ctx); id == "" {
			return err
		}
	}
	if id, err = c.host.Sessions.Find(id); err != nil {
		return err
	}
	if c.session != nil && c.session.ID == id {
		c.say(markInfo, "That is this session.")
		return nil
	}
	if err := c.switchTo(id); err != nil {
		return err
	}
	return c.replay()
}

func (c *Chat) pickSession(ctx context.Context) (string, error) {
	infos, problems, err := c.host.Sessions.List(false)
	if err != nil {
		return "", err
	}
	c.show(func(v *view) {
		for _, p := range problems {
			v.tell(p)
		}
	})
	infos = slices.DeleteFunc(infos, func(info journal.Info) bool { return info.Archived || c.session != nil && info.ID == c.session.ID })
	if len(infos) == 0 {
		c.say(markInfo, "This project has no other session.")
		return "", nil
	}
	q := &question{title: "Resume which session?", form: search, invited: true}
	for _, info := range infos {
		q.options = append(q.options, option{label: info.Title, detail: ago(time.Since(info.Updated)) + " · " + info.ID})
	}
	if err := c.ask(ctx, q); err != nil {
		return "", err
	}
	return infos[q.chosen].ID, nil
}

func ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	}
	return fmt.Sprintf("%d days ago", d/(24*time.Hour))
}

func (c *Chat) forkCommand(_ context.Context, argument string) error {
	if c.session == nil {
		return misuse("there is nothing to fork yet", "send a prompt, or /resume a session")
	}
	from, turns := c.session.ID, c.session.Totals().Turns
	if argument != "" {
		n, err := strconv.Atoi(argument)
		if err != nil || n < 1 || n > turns {
			return misuse(fmt.Sprintf("this session has no turn %q", argument), fmt.Sprintf("give a number from 1 to %d", turns))
		}
		turns = n
	}
	log, err := c.host.Sessions.Read(from)
	if err != nil {
		return err
	}
	id, err := c.host.Sessions.Fork(log, turns)
	if err != nil {
		return err
	}
	if err := c.switchTo(id); err != nil {
		return err
	}
	c.say(markGood, fmt.Sprintf("Now in session %s, a copy up to turn %d. /resume %s goes back.", id, turns, from))
	return nil
}

func (c *Chat) compactCommand(ctx context.Context, focus string) (err error) {
	done := false
	if c.session != nil {
		done, err = c.session.Compact(ctx, c.model(), focus)
		c.measure()
	}
	if err == nil && !done {
		c.say(markInfo, "There is nothing to summarise yet.")
	}
	return err
}
