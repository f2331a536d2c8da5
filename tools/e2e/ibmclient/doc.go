// Package ibmclient tests the ibm-block provider against the array simulator,
// with no cluster.
package ibmclient
