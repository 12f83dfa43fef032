package config

// A2A is [a2a.Config].
type A2A struct {
	Name        string `json:"name" doc:"the name on the card (default: the agent's)"`
	Description string `json:"description" doc:"the description on the card (default: the agent's)"`
	Version     string `json:"version" doc:"the version on the card (default 1)"`
	Public      bool   `json:"public" doc:"let anybody read the card, without its skills"`
}

// Remote is [remote.Config].
type Remote struct {
	URL      string            `json:"url" doc:"the agent's address, or that of its card; no other origin is reached"`
	Token    string            `json:"token" doc:"the environment variable that holds its bearer token"`
	Headers  map[string]string `json:"headers" doc:"sent with every request; ${NAME} reads the environment"`
	Patience Duration          `json:"patience" doc:"cancel a task that has worked this long (default 24h)"`
}
