package terminal

import "testing"

func TestWindowsPathsKeepTheirBackslashes(t *testing.T) {
	const want = `errand resume s --api C:\apis\shop.yaml --skills "C:\My Skills" --api-url "http://h/?a=1&b=2"`
	if got := CommandLine("errand", "resume", "s", "--api", `C:\apis\shop.yaml`, "--skills", `C:\My Skills`, "--api-url", "http://h/?a=1&b=2"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for typed, want := range map[string]string{`C:\no\such.txt`: `C:\no\such.txt`, `"C:\$My Files\a.txt"`: `C:\$My Files\a.txt`} {
		if got := typedPath(typed); got != want {
			t.Errorf("%s was read as %s", typed, got)
		}
	}
	if got := legalName("Sales at 10:30?.csv"); got != "Sales at 10_30_.csv" {
		t.Errorf("got %s", got)
	}
}
