package icecatalog_test

import (
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"sinter/infra/local/sample"
	"sinter/shared/catalog"
	"sinter/shared/catalog/catalogtest"
	"sinter/shared/names"
	"sinter/shared/objects"
	"sinter/shared/sqlitefile"
)

func startSQL(t *testing.T) (catalog.Catalog, catalogtest.Register) {
	dir := t.TempDir()
	lake, err := sample.OpenLake(dir, nil)
	require.NoError(t, err)
	require.NoError(t, lake.Close())
	db, err := sqlitefile.Open(dir + "/catalog.db")
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return open(t, lake.Config.URI, nil), func(name names.Table, location string, _ table.Metadata) {
		_, err := db.ExecContext(t.Context(), `REPLACE INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) VALUES ('default', ?, ?, ?)`,
			name.Parts()[0], name.Parts()[1], location)
		require.NoError(t, err)
	}
}

func TestSQLKeepsTheContract(t *testing.T) {
	c, register := startSQL(t)
	catalogtest.Run(t, c, register)
	catalogtest.RunFailures(t, c, register)
}

func TestGzippedMetadataLoadsAndCommits(t *testing.T) {
	for _, name := range []string{"00007-x.gz.metadata.json", "v7.metadata.json.gz"} {
		c, register := startSQL(t)
		register.Create(t, "db.t", "t", props{"write.metadata.compression-codec": "GZIP"})
		plain := catalogtest.Load(t, c, "db.t")
		data, err := plain.Store.Get(t.Context(), plain.MetadataLocation)
		require.NoError(t, err)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write(data)
		require.NoError(t, w.Close())
		location := plain.Metadata.Location() + "/metadata/" + name
		require.NoError(t, objects.Put(t.Context(), plain.Store, location, packed.Bytes()))
		register("db.t", location, nil)

		loaded := catalogtest.Load(t, c, "db.t")
		require.EqualValues(t, packed.Len(), loaded.Stored.Size)
		require.NoError(t, catalogtest.Advance(t, c, loaded, 1))
		require.Regexp(t, `/00008-[-\w]+\.gz\.metadata\.json$`, catalogtest.Load(t, c, "db.t").MetadataLocation)
	}
}

func TestAMissingMetadataFileIsNotADroppedTable(t *testing.T) {
	c, register := startSQL(t)
	register("db.t", "file://"+t.TempDir()+"/absent.metadata.json", nil)
	_, err := c.Load(t.Context(), "db.t")
	require.ErrorIs(t, err, objects.ErrNotFound)
	require.NotErrorIs(t, err, catalog.ErrNotFound)
}

func TestACommitKeepsEveryDigitOfALongDefault(t *testing.T) {
	const exact = `"initial-default":9007199254740993`
	c, register := startSQL(t)
	register.Create(t, "db.t", "t", props{"format-version": "3"})
	base := catalogtest.Load(t, c, "db.t")
	data, err := base.Store.Get(t.Context(), base.MetadataLocation)
	require.NoError(t, err)
	data = bytes.Replace(data, []byte(`"type":"long"`), []byte(`"type":"long",`+exact), 1)
	require.NoError(t, objects.Put(t.Context(), base.Store, base.MetadataLocation, data))

	require.NoError(t, c.Commit(t.Context(), catalogtest.Load(t, c, "db.t"), nil, []table.Update{table.NewSetPropertiesUpdate(props{"k": "v"})}))

	data, err = base.Store.Get(t.Context(), catalogtest.Load(t, c, "db.t").MetadataLocation)
	require.NoError(t, err)
	require.Contains(t, string(data), exact)
}

func TestMetadataIsParsedAgainOnlyIfItsBytesChanged(t *testing.T) {
	c, register := startSQL(t)
	register.Create(t, "db.t", "t", props{"owner": "first"})
	first := catalogtest.Load(t, c, "db.t")
	require.Same(t, first.Metadata, catalogtest.Load(t, c, "db.t").Metadata)

	data, err := first.Store.Get(t.Context(), first.MetadataLocation)
	require.NoError(t, err)
	require.NoError(t, objects.Put(t.Context(), first.Store, first.MetadataLocation, bytes.ReplaceAll(data, []byte("first"), []byte("other"))))
	require.Equal(t, "other", catalogtest.Load(t, c, "db.t").Metadata.Properties()["owner"])

	require.NoError(t, first.Store.Delete(t.Context(), first.MetadataLocation))
	_, err = c.Load(t.Context(), "db.t")
	require.ErrorIs(t, err, catalog.ErrUnreadable)
}

func TestACommitPatchesTheBytesThatWereLoaded(t *testing.T) {
	c, register := startSQL(t)
	register.Create(t, "db.t", "t", props{"owner": "first"})
	base := catalogtest.Load(t, c, "db.t")
	require.Contains(t, string(base.Stored.Schema(0)), `"name":"id"`)
	byHand := *base
	byHand.Stored = nil
	require.NoError(t, objects.Put(t.Context(), base.Store, base.MetadataLocation, bytes.ReplaceAll(base.Stored.JSON, []byte("first"), []byte("other"))))

	require.ErrorContains(t, catalogtest.Advance(t, c, &byHand, 1), "load the table again")
	require.NoError(t, catalogtest.Advance(t, c, base, 1))

	byHand = *catalogtest.Load(t, c, "db.t")
	byHand.Stored = nil
	require.NoError(t, catalogtest.Advance(t, c, &byHand, 2))
	require.Equal(t, "first", catalogtest.Load(t, c, "db.t").Metadata.Properties()["owner"])
}

func TestDamagedMetadataIsUnreadableAndNamed(t *testing.T) {
	c, register := startSQL(t)
	register.Create(t, "db.t", "t", nil)
	base := catalogtest.Load(t, c, "db.t")
	for _, damaged := range []string{"", "[]", string(base.Stored.JSON[:100]), "\x1f\x8b\x08", `{"format-version":4}`} {
		require.NoError(t, objects.Put(t.Context(), base.Store, base.MetadataLocation, []byte(damaged)))
		_, err := c.Load(t.Context(), "db.t")
		require.ErrorIs(t, err, catalog.ErrUnreadable, damaged)
		require.ErrorContains(t, err, base.MetadataLocation)
	}
}
