package oauth

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/harness/harness/harness/internal/api"
	"github.com/harness/harness/harness/internal/dirs"
	"github.com/harness/harness/harness/internal/store"
)

const (
	keyringService = "harness"
	// keyringWait leaves time to type a password into the keyring's own dialog.
	keyringWait = 25 * time.Second
)

// A record is one server's file. Its grant is in the clear, or sealed with a key
// from the keyring. The tokens themselves would not fit there: Windows takes
// 2,560 bytes, macOS about 3,000.
type record struct {
	Grant  *grant    `json:"grant,omitempty"`
	Sealed []byte    `json:"sealed,omitempty"`
	Key    string    `json:"key,omitempty"`  // the key's name in the keyring
	Asked  challenge `json:"asked,omitzero"` // the last refusal, for Login to satisfy
}

// A vault holds the sign-in of one server URL and client, whatever the entry is
// called. It touches the keyring only for a sealed record.
type vault struct {
	file       store.File[record]
	hasKeyring bool

	mu      sync.Mutex
	keyName string
	key     cipher.AEAD
}

func openVault(d dirs.Dirs, server api.Server) *vault {
	sum := sha256.Sum256([]byte(server.URL + "\n" + server.OAuth.ClientID))
	path := filepath.Join(d.State, "oauth", hex.EncodeToString(sum[:16])+".json")
	// With no bus address, the D-Bus library would launch a bus, which outlives us.
	reachable := runtime.GOOS == "darwin" || runtime.GOOS == "windows" || d.Env.Get("DBUS_SESSION_BUS_ADDRESS") != ""
	return &vault{file: store.File[record]{Path: path, Version: 1}, hasKeyring: reachable && d.Env.Get("HARNESS_KEYRING") != "off"}
}

// read takes a damaged file for none, since signing in again mends it.
func (v *vault) read() (record, error) {
	r, err := v.file.Load()
	if errors.Is(err, store.ErrDamaged) {
		return record{}, nil
	}
	return r, err
}

func (v *vault) locked(ctx context.Context, do func(record) error) error {
	return store.Locked(ctx, v.file.Path+".lock", func() error {
		r, err := v.read()
		if err != nil {
			return err
		}
		return do(r)
	})
}

// load returns the stored grant, or nil.
func (v *vault) load(ctx context.Context) (*grant, error) {
	r, err := v.read()
	if err != nil {
		return nil, err
	}
	return v.unseal(ctx, r)
}

// update calls change under the lock, and saves its result if that is another grant.
func (v *vault) update(ctx context.Context, change func(*grant) *grant) error {
	return v.locked(ctx, func(r record) error {
		old, err := v.unseal(ctx, r)
		if err != nil {
			return err
		}
		if g := change(old); g != old {
			return v.save(ctx, r, g)
		}
		return nil
	})
}

// remember keeps a challenge for the next login, with the scopes of earlier ones.
func (v *vault) remember(ctx context.Context, asked challenge) error {
	return v.locked(ctx, func(r record) error {
		scopes := union(r.Asked.Scopes, asked.Scopes)
		if asked.Metadata == r.Asked.Metadata && len(scopes) == len(r.Asked.Scopes) {
			return nil
		}
		r.Asked = challenge{Metadata: asked.Metadata, Scopes: scopes}
		return v.file.Save(r)
	})
}

// replace stores a new sign-in, sealed if a keyring takes its key.
func (v *vault) replace(ctx context.Context, g *grant) error {
	return v.locked(ctx, func(old record) error {
		var r record
		if v.hasKeyring {
			if _, err := v.cipher(ctx, old.Key); err == nil {
				r.Key = old.Key
			} else if name, err := newKey(ctx); err == nil { // else Stored tells the person
				r.Key = name
			}
		}
		return v.save(ctx, r, g)
	})
}

// erase removes the record and its key. It returns the grant, if that could be read.
func (v *vault) erase(ctx context.Context) (g *grant, err error) {
	err = v.locked(ctx, func(r record) error {
		g, _ = v.unseal(ctx, r) // an unreadable sign-in must be removable too
		if err := os.Remove(v.file.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if r.Key == "" || g == nil {
			return nil
		}
		_, err := inKeyring(ctx, func() (string, error) { return "", keyring.Delete(keyringService, r.Key) })
		return err
	})
	return g, err
}

func (v *vault) save(ctx context.Context, r record, g *grant) error {
	if r.Key == "" {
		r.Grant = g
		return v.file.Save(r)
	}
	key, err := v.cipher(ctx, r.Key)
	if err != nil {
		return err
	}
	plain, err := json.Marshal(g)
	if err != nil {
		return err
	}
	r.Sealed = key.Seal(nil, nil, plain, nil)
	return v.file.Save(r)
}

func (v *vault) unseal(ctx context.Context, r record) (g *grant, err error) {
	if r.Key == "" {
		return r.Grant, nil
	}
	var plain []byte
	key, err := v.cipher(ctx, r.Key)
	if err == nil {
		plain, err = key.Open(nil, nil, r.Sealed, nil)
	}
	if err == nil {
		err = json.Unmarshal(plain, &g)
	}
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: the stored sign-in cannot be unlocked: %w", ErrNeedsLogin, err)
	}
	return g, err
}

// cipher returns the key of that name, and asks the keyring only once.
func (v *vault) cipher(ctx context.Context, name string) (cipher.AEAD, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch {
	case name == "":
		return nil, keyring.ErrNotFound
	case name == v.keyName:
		return v.key, nil
	case !v.hasKeyring:
		return nil, errors.New("the keyring is out of reach")
	}
	secret, err := inKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, name) })
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(secret))
	block, err := aes.NewCipher(sum[:])
	if err != nil {
		return nil, err
	}
	key, err := cipher.NewGCMWithRandomNonce(block)
	if err == nil {
		v.keyName, v.key = name, key
	}
	return key, err
}

func newKey(ctx context.Context) (name string, err error) {
	name = "mcp-oauth-" + rand.Text()[:12]
	_, err = inKeyring(ctx, func() (string, error) { return "", keyring.Set(keyringService, name, rand.Text()+rand.Text()) })
	return name, err
}

// inKeyring bounds a call to the keyring, which takes no context and may wait for a person.
func inKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	type result struct {
		value string
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-time.After(keyringWait):
		return "", errors.New("the keyring does not answer")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Storage says where a server's sign-in is kept.
type Storage string

// The kinds of Storage.
const (
	Nowhere   Storage = "none"
	InKeyring Storage = "keyring" // in a file that only a key in the system's keyring opens
	InFile    Storage = "file"    // in a file that only the user can read
)

// Stored returns how and in which file a server's sign-in is kept.
func Stored(d dirs.Dirs, server api.Server) (_ Storage, path string, _ error) {
	v := openVault(d, server)
	r, err := v.read()
	switch {
	case r.Key != "":
		return InKeyring, v.file.Path, nil
	case r.Grant != nil:
		return InFile, v.file.Path, nil
	}
	return Nowhere, "", err
}
