// Package simulation holds no code, only tests. On a fake clock they crash, fail,
// freeze and reconfigure nodes at every store write and around every call, while a
// person answers and undoes, and somebody else changes things. Package crosscheck
// judges the result.
package simulation
