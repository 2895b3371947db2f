package merge

import "context"

// groupLimit is the size at which a re-encoded row group ends.
func (m *merger) groupLimit() int64 { return min(m.settings.rowGroupBytes, maxRowGroupBytes) }

// stepBytes is how much is encoded between two looks at the sizes.
func (m *merger) stepBytes() int64 { return min(m.groupLimit(), m.Sizing.Target)/16 + 1 }

// encode takes in the queued rows, and ends the row group or the file if it is full.
func (m *merger) encode(ctx context.Context) error {
	if err := m.group.encode(ctx); err != nil {
		return err
	}
	// The pages of the last row group stay in memory until they are verified, so the next gets only one step ahead.
	if err := m.comparing.Wait(); err != nil {
		return err
	}
	if m.group.rows == m.settings.rowGroupRows {
		if err := m.endGroup(ctx); err != nil {
			return err
		}
	}
	if m.group.size() < m.groupLimit() && m.fileSize() < m.fileGoal() {
		return nil
	}
	// The sizes were estimates. Look again with the open pages compressed.
	if err := m.group.endPages(ctx); err != nil {
		return err
	}
	switch {
	case nearly(m.fileSize(), m.fileGoal()):
		return m.endFile(ctx)
	case nearly(m.group.size(), m.groupLimit()):
		return m.endGroup(ctx)
	}
	return nil
}

func nearly(size, limit int64) bool { return size >= limit-limit/16 }

func (m *merger) fileSize() int64 {
	if m.out == nil {
		return m.group.size()
	}
	return m.out.offset + m.group.size()
}

// fileGoal is the size at which the current file ends, chosen so that the
// remaining files come out equal and none is a small remainder.
func (m *merger) fileGoal() int64 {
	size := m.fileSize()
	remaining := size
	if m.taken > 0 {
		remaining += int64(max(m.toCome, 0) * float64(m.finished+size) / m.taken)
	}
	files := m.Sizing.Files(remaining)
	if files == 1 {
		return m.Sizing.Max
	}
	return remaining / files
}

// endsBefore reports whether a file of this size should end without the next row group, which cannot be divided.
// One under three quarters of the target goes on while it can, or the next round would rewrite it.
func endsBefore(s Sizing, group, size, goal int64) bool {
	overflows := size+group > s.Max
	nearerWithout := size+group/2 > goal && size >= s.Target-s.Target/4
	return size > 0 && (overflows || nearerWithout)
}

func (m *merger) ensureFile(ctx context.Context) (err error) {
	if m.out == nil {
		m.out, err = m.newOutput(ctx)
	}
	return err
}

func (m *merger) endGroup(ctx context.Context) error {
	if m.group.rows == 0 {
		return nil
	}
	if err := m.ensureFile(ctx); err != nil {
		return err
	}
	for _, move := range m.unplaced {
		move.Output = len(m.result.Outputs)
		move.To += m.out.rows
	}
	m.unplaced = nil
	// The last file's parts, this row group and its own parts would not all fit in memory.
	m.storing.Wait()
	m.comparing = &m.out.comparing
	return m.group.writeTo(ctx, m.out)
}

func (m *merger) endFile(ctx context.Context) error {
	if err := m.endGroup(ctx); err != nil {
		return err
	}
	out := m.out
	if out == nil {
		return nil
	}
	keyRange := m.sorting.endFile()
	if m.Split != nil && (m.Order == nil || out.partition == nil) { // its rows are in no order
		keyRange = nil
	}
	finished, err := out.finish(keyRange...)
	if err != nil {
		return err
	}
	m.out = nil
	m.finished += finished.Size
	m.result.CopiedPages += out.copiedPages()
	m.result.Outputs = append(m.result.Outputs, finished)
	m.storing.Add(1)
	m.verifiers.Go(func() error {
		defer m.storing.Done()
		return out.complete(ctx, m.Store)
	})
	return nil
}
