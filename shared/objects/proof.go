package objects

// Prover is a Writer whose store may prove what it holds, so that the object need not be read back.
// A wrapper of a Writer passes it on. One that does not only costs that read.
type Prover interface {
	// StoredChecksum returns the CRC-64/NVME of the finished object. It is proven only if
	// the store worked it out from the bytes that it received, and did not just repeat what it was told.
	StoredChecksum() (crc uint64, proven bool)
}

// StoredChecksum asks a finished Writer for its store's proof.
func StoredChecksum(w Writer) (crc uint64, proven bool) {
	if p, is := w.(Prover); is {
		return p.StoredChecksum()
	}
	return 0, false
}
