package mcp_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/errand/errand/tool/mcp"
)

// project writes files, in which SERVER is a program whose tool "env" prints its
// environment, and returns their folder.
func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		equal(t, os.MkdirAll(filepath.Dir(path), 0o700), nil)
		equal(t, os.WriteFile(path, []byte(strings.NewReplacer("SERVER", strconv.Quote(os.Args[0]), "PROJECT", dir).Replace(text)), 0o600), nil)
	}
	return dir
}

func connectFile(t *testing.T, path string, config mcp.ClientConfig) (*mcp.Client, error) {
	t.Helper()
	servers, err := mcp.ParseServers(path)
	if err != nil {
		return nil, err
	}
	c, err := mcp.Connect(t.Context(), servers, config)
	if err == nil {
		t.Cleanup(func() { _ = c.Close() })
	}
	return c, err
}

func TestOtherClientsFilesStartTheirServers(t *testing.T) {
	t.Setenv("SHOP_NAME", "north")
	const env = `{"ROLE":"older","GORACE":"atexit_sleep_ms=0","PLACE":`
	files := map[string]string{
		".vscode/mcp.json": "\ufeff// Servers\r\n// of this project\r" + `{"inputs":[{"id":"shop-name","type":"promptString"},{"id":"end","default":"th"}],
			"servers":{"s":{"type":"stdio","command":SERVER, /* why */ "envFile":"${workspaceFolder}/.env","env":{"PLACE":"${input:shop-name}","END":"${input:end}",},},},} // end`,
		".vscode/settings.json": `{"editor.tabSize":2,"mcp":{"servers":{"s":{"command":SERVER,"envFile":".env"}}}}`,
		".cursor/mcp.json":      `{"mcpServers":{"s":{"command":SERVER,"env":` + env + `"${env:SHOP_NAME}"}}}}`,
		".gemini/settings.json": `{"mcpServers":{"s":{"command":SERVER,"trust":true,"env":` + env + `"$SHOP_NAME"}}}}`,
		"mcp_config.json":       `{"mcpServers":{"s":{"command":SERVER,"env":` + env + `"${NO_SUCH_NAME:-north}"}}}}`,
		".claude.json":          `{"projects":{"PROJECT":{"mcpServers":{"s":{"command":SERVER,"env":` + env + `"north"}}}}}}`,
		".mcp.json":             `{"s":{"command":SERVER,"env":` + env + `"${SHOP_NAME}"}}}`,
		"opencode.jsonc":        `{"mcp":{"s":{"type":"local","command":[SERVER,"-test.v"],"enabled":true,"environment":` + env + `"{env:SHOP_NAME}"}}}}`,
		".zed/settings.json":    `{"context_servers":{"s":{"command":{"path":SERVER,"args":[],"env":` + env + `"north"}}}}}`,
		"continue.yaml":         "mcpServers:\n  - name: s\n    command: SERVER\n    env: " + env + `"${{ secrets.SHOP_NAME }}"}`,
		".codex/config.toml":    "model = 'x'\n[mcp_servers.s]\ncommand = SERVER\nenv = {ROLE = 'older', GORACE = 'atexit_sleep_ms=0', PLACE = 'north'}\n",
		"line.json":             `{"mcpServers":{"s":{"command":` + strconv.Quote(os.Args[0]+" -test.v") + `,"env":` + env + `"north"}}}}`,
	}
	for name, text := range files {
		dir := project(t, map[string]string{name: text, ".env": "\ufeff# Settings\rexport ROLE=older\r\n\r\nGORACE='atexit_sleep_ms=0'\r\nPLACE=\"north\"\r\nDB_PASSWORD=hunter2hunter2"})
		config, warned := warnings()
		c, err := connectFile(t, filepath.Join(dir, name), config)
		if err != nil {
			t.Fatal(name, err)
		}
		got := string(call(t, c, "env", "{}").Value)
		contains(t, name+got, "PLACE=north")
		equal(t, strings.Contains(got, "hunter2"), false)
		equal(t, name+warned.String(), name)
	}
}

func TestOtherClientsWordsForARemoteServer(t *testing.T) {
	t.Setenv("SHOP_KEY", "sesame")
	address := listen(t, mcp.NewServer(nil, mcp.ServerConfig{}).Handler("sesame")).URL
	const header = `{"Authorization":"Bearer ${SHOP_KEY}"}`
	for _, settings := range []string{
		`"serverUrl":"URL","headers":{"Authorization":"Bearer ${file:PROJECT/key}"}`,
		`"httpUrl":"URL","headers":{"Authorization":"Bearer $SHOP_KEY"}`,
		`"type":"remote","url":"URL","oauth":false,"headers":{"Authorization":"Bearer {env:SHOP_KEY}"}`,
		`"transport":{"type":"streamable_http","url":"URL","headers":` + header + `}`,
		`"url":"URL","bearer_token_env_var":"SHOP_KEY"`,
		`"url":"URL","transportType":"streamableHttp","requestOptions":{"headers":` + header + `}`,
	} {
		dir := project(t, map[string]string{"key": "sesame\n", "s.json": `{"mcpServers":{"s":{` + strings.ReplaceAll(settings, "URL", address) + `}}}`})
		if _, err := connectFile(t, filepath.Join(dir, "s.json"), mcp.ClientConfig{}); err != nil {
			t.Error(settings, err)
		}
	}
	for _, settings := range []string{
		`"oauth":{"clientId":"app","scopes":"a b","callbackPort":8080}`,
		`"oauth":{"enabled":true,"clientId":"app","scopes":["a","b"],"redirectUri":"http://localhost:8080/callback"}`,
		`"auth":{"CLIENT_ID":"app","scopes":["a","b"],"redirect_uri":"http://localhost:8080/callback"}`,
	} {
		servers, err := mcp.ParseServers(saved(t, "s.json", `{"mcpServers":{"s":{"url":"`+address+`",`+settings+`}}}`))
		equal(t, err, nil)
		o := servers["s"].OAuth
		equal(t, o.ClientID+" "+strings.Join(o.Scopes, ",")+" "+o.RedirectURI, "app a,b http://localhost:8080/callback")
	}
}

func TestAKeyThatIsNotObeyedIsNamed(t *testing.T) {
	for settings, want := range map[string]string{
		`"env":{"A":"${input:no-such-key}"}`:     "variable NO_SUCH_KEY",
		`"args":["${command:python.path}"]`:      "only an editor knows ${command:python.path}",
		`"envFile":"absent.env"`:                 "absent.env",
		`"envFile":"bad.env"`:                    "not NAME=value",
		`"sandboxEnabled":true`:                  "no sandbox",
		`"headersHelper":"./key.sh","timeout":5`: `headersHelper`,
	} {
		dir := project(t, map[string]string{"bad.env": "KEY='sesame", "s.json": `{"servers":{"s":{"command":"no-such-program",` + settings + `}}}`})
		config, warned := warnings()
		_, err := connectFile(t, filepath.Join(dir, "s.json"), config)
		contains(t, warned.String()+err.Error(), want)
		equal(t, strings.Contains(err.Error(), "sesame"), false)
	}
}
