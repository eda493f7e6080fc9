package proc

import (
	"runtime"
	"slices"
	"strings"

	"github.com/harness/harness/harness/internal/dirs"
)

// baseNames are the variables that say who and where the user is, and how the
// machine reaches the network. docs/processes.md lists them too.
const baseNames = `HOME LOGNAME PATH SHELL TERM TMPDIR TZ USER LANG LANGUAGE
	DISPLAY WAYLAND_DISPLAY XAUTHORITY
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE
	PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR`

// BaseEnv returns the part of env that every server gets. It holds no API key:
// an entry has to ask for whatever else it needs.
func BaseEnv(env dirs.Env) []string {
	names := strings.Fields(baseNames)
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		if runtime.GOOS == "windows" {
			name = strings.ToUpper(name)
		}
		return !slices.Contains(names, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_")
	})
}
