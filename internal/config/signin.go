package config

// SignIn is [oidc.Config]: how errand serve knows people.
type SignIn struct {
	Issuer       string       `json:"issuer" doc:"the OpenID Connect provider's URL, exactly as its tokens give it"`
	Audience     List[string] `json:"audience" doc:"whom a token must be addressed to (default: client-id)"`
	Roles        string       `json:"roles" doc:"the claim that holds a person's roles, or a path such as realm_access.roles (default: roles)"`
	ClientID     string       `json:"client-id" doc:"lets the console sign people in at the provider"`
	ClientSecret string       `json:"client-secret" doc:"the client's secret, if the provider gives it one; ${NAME} reads the environment"`
	Scopes       List[string] `json:"scopes" doc:"what the console asks for besides openid (default: profile, email and offline_access)"`
	MaxAge       Duration     `json:"max-age" doc:"how long runs go on with the claims of a person's latest request (default 7d)"`
}
