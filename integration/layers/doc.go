// Package layers tests that imports point one way. The layers are listed in table_test.go.
package layers
