// Package testbed installs and runs, on loopback, the real servers that Orlop's
// tests and demo work against. docs/testing.md describes the parts.
//
// Whatever a function starts lives as long as the [T] that it is given. On
// Linux no server outlives the program that started it, however that ends.
package testbed
