package shape

import (
	"slices"
	"strings"
)

var (
	listNames  = strings.Fields("items data results result value values entries records rows content elements list nodes edges hits docs documents resources objects")
	asideNames = strings.Fields("errors warnings links included includes facets aggregations sort schemas scopes columns fields")
)

// IsListName reports whether APIs commonly put a page's items under a name,
// which is in lower case and without separators.
func IsListName(name string) bool { return slices.Contains(listNames, name) }

// IsAsideName reports whether an array with such a name commonly comes beside the items.
func IsAsideName(name string) bool { return slices.Contains(asideNames, name) }
