package bus

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// The files in a router's data directory that hold its two local keys.
const (
	AdminURLFile = "admin.url"
	AgentURLFile = "agent.url"
)

// The files in [LoginDir] that the login command writes.
const (
	LoginURLFile = "login.url"
	LoginCAFile  = "ca.pem"
)

// ErrNoRouter means that nothing says where a router is.
var ErrNoRouter = errors.New("no router found")

// DataDir returns HOOKWEIR_DATA, or else hookweir's place in the user's data
// directory.
func DataDir() (string, error) {
	if dir := os.Getenv("HOOKWEIR_DATA"); dir != "" {
		return dir, nil
	}
	base := os.Getenv("XDG_DATA_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("set HOOKWEIR_DATA: %w", err)
		}
		switch runtime.GOOS {
		case "windows":
			base = cmp.Or(os.Getenv("LocalAppData"), home)
		case "darwin":
			base = filepath.Join(home, "Library", "Application Support")
		default:
			base = filepath.Join(home, ".local", "share")
		}
	}
	return filepath.Join(base, "hookweir"), nil
}

// LoginDir returns the directory in which the login command saves a key.
func LoginDir() (string, error) {
	base, err := os.UserConfigDir()
	return filepath.Join(base, "hookweir"), err
}

// Locate finds the router: by HOOKWEIR_URL, else by what login saved, else by
// the local router's urlFile. HOOKWEIR_CA names a certificate authority to trust.
func Locate(urlFile string) (Address, error) {
	address := Address{URL: strings.TrimSpace(os.Getenv("HOOKWEIR_URL")), CA: os.Getenv("HOOKWEIR_CA")}
	if address.URL != "" {
		return address, nil
	}
	if dir, err := LoginDir(); err == nil {
		if saved, err := address.read(dir, LoginURLFile); !errors.Is(err, fs.ErrNotExist) {
			return saved, err
		}
	}
	dir, err := DataDir()
	if err != nil {
		return Address{}, fmt.Errorf("%w: %w", ErrNoRouter, err)
	}
	local, err := address.read(dir, urlFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Address{}, fmt.Errorf("%w in %s: start one with \"hookweir serve\", or set HOOKWEIR_URL or HOOKWEIR_DATA", ErrNoRouter, dir)
	}
	return local, err
}

// read returns the address in a directory's URL file, with the authority that
// lies beside it unless one is set already.
func (a Address) read(dir, urlFile string) (Address, error) {
	text, err := os.ReadFile(filepath.Join(dir, urlFile))
	a.URL = strings.TrimSpace(string(text))
	if _, missing := os.Stat(filepath.Join(dir, LoginCAFile)); missing == nil {
		a.CA = cmp.Or(a.CA, filepath.Join(dir, LoginCAFile))
	}
	return a, err
}
