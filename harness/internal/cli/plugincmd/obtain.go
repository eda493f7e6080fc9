package plugincmd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/cli/app"
	"github.com/harness/harness/harness/internal/wasm"
)

const downloadDeadline = 2 * time.Minute

// obtain returns a module from a file or URL, and a name for it that holds no
// credentials. If sum is not empty, the module has that hash.
func obtain(ctx context.Context, from, sum string) (name string, data []byte, err error) {
	name = from
	if u, bad := url.Parse(from); bad == nil && (u.Scheme == "https" || u.Scheme == "http") {
		if sum == "" {
			return "", nil, app.Misuse("a module from a URL needs --sha256", "take the hash from the plugin's publisher")
		}
		name = u.Host + u.Path
		if data, err = download(ctx, from); err != nil {
			return "", nil, errors.Join(ctx.Err(), &api.Error{Code: "download_failed", Message: fmt.Sprintf("download %s: %v", name, err), Hint: "check the URL, and try again"})
		}
	} else if data, err = readModule(from); err != nil {
		return "", nil, err
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(data)); sum != "" && !strings.EqualFold(got, sum) {
		return "", nil, &api.Error{Code: "hash_mismatch", Message: fmt.Sprintf("%s has the sha256 %s, not %s", name, got, sum),
			Hint: "nothing was installed; check the hash with the plugin's publisher"}
	}
	return name, data, nil
}

func errTooLarge() error { return fmt.Errorf("a module may have at most %d MiB", wasm.MaxModule>>20) }

func readModule(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		err = errors.Unwrap(err) // the path is said below
	case !info.Mode().IsRegular():
		err = errors.New("it is not a file")
	case info.Size() > wasm.MaxModule:
		err = errTooLarge()
	default:
		return os.ReadFile(path)
	}
	return nil, app.Misuse(fmt.Sprintf("%s: %v", path, err), "name a built .wasm file; `harness plugin new --help` shows how to build one")
}

func download(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: downloadDeadline}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a token
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, wasm.MaxModule+1))
	switch err = errors.Join(err, response.Body.Close()); {
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("HTTP %s", response.Status)
	case len(data) > wasm.MaxModule:
		return nil, errTooLarge()
	}
	return data, err
}
