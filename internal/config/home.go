package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DataPath returns a path in errand's data folder: $ERRAND_HOME, or else errand
// in the user's data folder. It creates nothing.
func DataPath(elem ...string) (string, error) {
	home := os.Getenv("ERRAND_HOME")
	if home == "" {
		data, err := userDataDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder for errand's data (%w): set ERRAND_HOME", err)
		}
		home = filepath.Join(data, "errand")
	}
	return filepath.Join(append([]string{home}, elem...)...), nil
}

func userDataDir() (string, error) {
	switch runtime.GOOS {
	case "windows": // %LocalAppData%, since a database must not roam
		return os.UserCacheDir()
	case "darwin":
		return os.UserConfigDir()
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// MakeDataPath is [DataPath] for a file that is about to be written. The folders
// that it creates are private.
func MakeDataPath(elem ...string) (string, error) {
	path, err := DataPath(elem...)
	if err != nil {
		return "", err
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}
