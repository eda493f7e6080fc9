package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/harness/harness/harness/internal/wasm/worker"
	"github.com/harness/harness/internal/abi"
	"github.com/harness/harness/internal/abi/grant"
	"github.com/harness/harness/sdk"
)

const (
	fetchDeadline = 4 * time.Second // within a call's, so that the guest hears of it
	maxRedirects  = 5
)

// A fetch is one http.get.
type fetch struct {
	url     string
	headers map[string]string
	grants  *grant.Set
}

// A webMemo keeps the HTTP answers that cached hooks got, until RefreshHTTP.
type webMemo struct {
	mu        sync.Mutex
	transport *http.Transport
	entries   map[string]*webEntry
	listed    time.Time // when the plugins were last listed, as every projection does first
}

type webEntry struct {
	fetch  fetch
	answer answer
	used   time.Time
}

func (a *access) get(ctx context.Context, address string, headers map[string]string) answer {
	if err := a.grants.URL(address); err != nil {
		return answered(nil, err)
	}
	if a.plugin.trial.Sealed {
		return answered(nil, abi.Fail(sdk.CodeIO, "this test has no network"))
	}
	web, f := &a.plugin.runtime.web, fetch{address, headers, a.grants}
	if !a.remember {
		return web.fetch(ctx, f)
	}
	// The plugin and its settings decide which redirects are followed.
	key := fmt.Sprintf("%s %s %q %q %q", a.plugin.SHA256, a.plugin.Name, a.grants.Config, address, headers)
	web.mu.Lock()
	if entry := web.entries[key]; entry != nil {
		defer web.mu.Unlock()
		entry.used = time.Now()
		return entry.answer
	}
	web.mu.Unlock()
	result := web.fetch(ctx, f)
	if ctx.Err() == nil {
		web.mu.Lock()
		defer web.mu.Unlock()
		if web.entries == nil {
			web.entries = map[string]*webEntry{}
		}
		web.entries[key] = &webEntry{f, result, time.Now()}
	}
	return result
}

// RefreshHTTP fetches again what resolvers and server policies have fetched, and
// reports whether any answer changed. Until then they get the remembered answers,
// so that no model request waits for the network.
func (r *Runtime) RefreshHTTP(ctx context.Context) bool {
	web := &r.web
	web.mu.Lock()
	// What the latest projection did not use belongs to a plugin or setting that is gone.
	maps.DeleteFunc(web.entries, func(_ string, e *webEntry) bool { return web.listed.Sub(e.used) > 2*worker.Deadline })
	entries := slices.Collect(maps.Values(web.entries))
	web.mu.Unlock()
	var changed atomic.Bool
	var group sync.WaitGroup
	for _, entry := range entries {
		group.Go(func() {
			result := web.fetch(ctx, entry.fetch)
			web.mu.Lock()
			defer web.mu.Unlock()
			if ctx.Err() == nil && result.hash != entry.answer.hash {
				entry.answer = result
				changed.Store(true)
			}
		})
	}
	group.Wait()
	return changed.Load()
}

func (w *webMemo) markListed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listed = time.Now()
}

func (w *webMemo) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.transport != nil {
		w.transport.CloseIdleConnections()
	}
}

func (w *webMemo) fetch(ctx context.Context, f fetch) answer {
	w.mu.Lock()
	if w.transport == nil {
		w.transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	}
	transport := w.transport
	w.mu.Unlock()
	response, err := f.do(ctx, transport)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // without the URL, which is the call's subject anyway
	}
	if _, named := errors.AsType[*sdk.Error](err); err != nil && !named {
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("no answer within %v", fetchDeadline)
		}
		err = abi.Fail(sdk.CodeIO, "%v", err)
	}
	result := answered(response, err)
	if result.err == nil && response.Status >= http.StatusBadRequest {
		result.err = &sdk.Error{Code: sdk.CodeIO, Message: fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status))}
	}
	return result
}

func (f fetch) do(ctx context.Context, transport http.RoundTripper) (sdk.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchDeadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url, nil)
	if err != nil {
		return sdk.Response{}, err
	}
	for name, value := range f.headers {
		request.Header.Set(name, value)
	}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case len(via) > maxRedirects:
			return fmt.Errorf("over %d redirects", maxRedirects)
		case next.URL.Scheme != "https" && via[len(via)-1].URL.Scheme == "https":
			return abi.Fail(sdk.CodeDenied, "a redirect may not leave https")
		}
		return f.grants.URL(next.URL.String())
	}}
	response, err := client.Do(request)
	if err != nil {
		return sdk.Response{}, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, worker.MaxMessage+1))
	if err = errors.Join(err, response.Body.Close()); err == nil && len(body) > worker.MaxMessage {
		err = abi.Fail(sdk.CodeTooLarge, "the body is over %d MiB", worker.MaxMessage>>20)
	}
	if err != nil {
		return sdk.Response{}, err
	}
	return sdk.Response{Status: response.StatusCode, Body: string(body)}, nil
}
