package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/harness/harness/harness/internal/host"
	"github.com/harness/harness/harness/internal/host/pool"
)

type turnRequest struct {
	Prompt string   `json:"prompt,omitempty" doc:"Not needed to repeat a turn by its id"`
	ID     string   `json:"id,omitempty" maxLength:"200" doc:"Your name for the turn; repeating it joins or returns the same turn"`
	Images [][]byte `json:"images,omitempty" maxItems:"20" doc:"PNG, JPEG, GIF or WebP"`
	Model  string   `json:"model,omitempty" doc:"PROVIDER/MODEL, for this turn"`
	Yes    *bool    `json:"yes,omitempty" doc:"As --yes, for this turn"`
	Strict *bool    `json:"strict,omitempty" doc:"As --strict, for this turn"`
	Ask    *bool    `json:"ask,omitempty" doc:"Questions wait for an answer, instead of being refused; by default, only with wait=false"`
}

type turnInput struct {
	OfSession
	// Not a bool, as huma would take false for absent and apply the default.
	Wait string `query:"wait" enum:"true,false" default:"true" doc:"Answer when the turn ends, rather than at once with 202"`
	Body turnRequest
}

type accepted struct {
	ID      string `json:"id" doc:"The turn's id"`
	Session string `json:"session"`
}

type turnReply struct {
	Status int
	Body   any // a pool.Ended or an accepted, as Status says
}

type interruption struct {
	Interrupted bool `json:"interrupted" doc:"A turn was running"`
}

type questionList struct {
	Questions []pool.Question `json:"questions"`
}

func (s *Server) turnRoutes(a huma.API) {
	op := operation("POST /v1/sessions/{id}/turns", "runTurn", "Run a turn, which outlives the connection")
	op.Responses = map[string]*huma.Response{
		"200":     response[pool.Ended](a, "application/json", "The turn has ended"),
		"202":     response[accepted](a, "application/json", "The turn has begun"),
		"default": response[failure](a, failureType, "Error"),
	}
	huma.Register(a, op, func(ctx context.Context, in *turnInput) (*turnReply, error) {
		reply, err := s.turn(ctx, in)
		if err != nil {
			return nil, failureOf(err)
		}
		return reply, nil
	})
	handle(a, "POST /v1/sessions/{id}/interrupt", "interrupt", "Stop the running turn, and wait for its end", func(ctx context.Context, in *OfSession) (interruption, error) {
		found, err := s.o.Pool.Interrupt(ctx, in.ID)
		return interruption{found}, err
	})
	handle(a, "GET /v1/questions", "listQuestions", "The approvals and elicitations that wait", func(_ context.Context, in *InFolder) (questionList, error) {
		questions, err := s.o.Pool.Questions(in.Dir)
		return questionList{questions}, err
	})
	handle(a, "POST /v1/questions/{id}", "answer", "Answer a question", func(_ context.Context, in *struct {
		ID   string `path:"id"`
		Body pool.Answer
	}) (named, error) {
		return named{in.ID}, s.o.Pool.Answer(in.ID, in.Body)
	})
}

func response[T any](a huma.API, contentType, description string) *huma.Response {
	schema := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
	return &huma.Response{Description: description, Content: map[string]*huma.MediaType{contentType: {Schema: schema}}}
}

func (s *Server) turn(ctx context.Context, in *turnInput) (*turnReply, error) {
	b, wait := in.Body, in.Wait == "true"
	// A client that waits for the outcome is not likely to be watching for questions.
	request := pool.Request{ID: b.ID, Prompt: b.Prompt, Model: b.Model, Yes: b.Yes, Strict: b.Strict, Ask: !wait}
	if b.Ask != nil {
		request.Ask = *b.Ask
	}
	for i, data := range b.Images {
		image, err := host.Image(fmt.Sprintf("images[%d]", i), data)
		if err != nil {
			return nil, err
		}
		request.Images = append(request.Images, image)
	}
	t, err := s.o.Pool.Start(in.ID, request)
	if err != nil {
		return nil, err
	}
	if !wait {
		return &turnReply{http.StatusAccepted, accepted{t.ID, in.ID}}, nil
	}
	ended, err := t.Wait(ctx)
	return &turnReply{http.StatusOK, ended}, err
}
