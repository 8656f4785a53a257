//go:build !amd64

package maps

var vectors []vector
