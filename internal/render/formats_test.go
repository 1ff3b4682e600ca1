package render_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/render"
)

func format(t *testing.T, name string) render.Encoder {
	t.Helper()
	encoder, err := render.ParseFormat(name)
	require.NoError(t, err, name)
	return encoder
}

func TestFormatsWithoutEffectiveOptionsAreTheUsualEncoders(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]render.Encoder{
		"csv": render.CSV{},
		"csv,delimiter=%2C,header=TRUE,encoding=utf8,timezone=UTC,compress=none": render.CSV{},
		"jsonl,eol=lf": render.JSONL{},
		"xlsx":         render.Workbook{},
		"parquet":      render.Parquet{},
	} {
		assert.Equal(t, want, format(t, name), name)
	}
}

func TestEveryOptionChangesTheKey(t *testing.T) {
	t.Parallel()
	named := map[string]string{}
	for _, name := range []string{
		"csv", "jsonl", "tsv", "postgres", "mysql", "excel", "excel-eu", "fixed,widths=1:2", "fixed,widths=12", "tsv,header=false",
		"csv,delimiter=|", "csv,quote=all", "csv,quote=none", "csv,escape=backslash", "csv,header=false", "csv,eol=crlf", "csv,eol=none",
		"csv,null=x", "csv,true=x", "csv,false=x", "csv,decimal=%2C", "csv,date=%Y", "csv,time=%Y", "csv,timestamp=%Y",
		"csv,timezone=Europe%2FBerlin", "csv,timezone=Europe%2FLondon", "csv,timezone=+01:00", "csv,encoding=latin1", "csv,encoding=UTF-16",
		"csv,encoding=UTF-16LE", "csv,bom=true", "csv,compress=gzip", "csv,compress=zstd", "jsonl,bom=true", "jsonl,compress=gzip",
	} {
		key := format(t, name).Key()
		assert.NotContains(t, named, key, name)
		named[key] = name
	}
	assert.Equal(t, format(t, "tsv,eol=crlf,null=").Key(), format(t, "tsv,null=,delimiter=tab,eol=crlf").Key())
}

func TestExtensions(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"tsv": "tsv", "postgres": "tsv", "mysql,compress=zstd": "tsv.zst", "excel": "csv", "excel-eu": "csv",
		"fixed,widths=1": "txt", "csv,compress=gzip": "csv.gz", "jsonl,compress=gzip": "jsonl.gz",
	} {
		assert.Equal(t, want, format(t, name).Extension(), name)
	}
}

func TestBadFormatsAreRefusedWithTheirOptionAndARemedy(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, option, words string }{
		{"cvs", "format", "did you mean csv?"},
		{"postgress,header=true", "format", "did you mean postgres?"},
		{"avro", "format", "choose csv, excel"},
		{"parquet,compress=gzip", "compress", "takes no options"},
		{"csv,delimeter=|", "delimeter", "did you mean delimiter?"},
		{"csv,delimiter=,", "", "%2C"},
		{"csv,decimal=,header=false", "decimal", "%2C"},
		{"csv,header", "header", "option=value"},
		{"csv,eol=lf,eol=crlf", "eol", "twice"},
		{"csv,quote=neded", "quote", "did you mean needed?"},
		{"csv,compress=gzp", "compress", "did you mean gzip?"},
		{"csv,widths=3", "widths", "does not apply to csv"},
		{"jsonl,null=x", "null", "does not apply to jsonl"},
		{"fixed,widths=3,quote=all", "quote", "does not apply to fixed"},
		{"fixed", "format", "needs the option widths"},
		{"fixed,widths=3:0", "widths", `"0" is not a width`},
		{"fixed,widths=1:9223372036854775807", "widths", "add up"},
		{"fixed,widths=3,encoding=UTF-16LE", "widths", "multiple of 2"},
		{"csv,delimiter=", "delimiter", "is empty"},
		{"csv,delimiter=%0A", "delimiter", "line break"},
		{`csv,delimiter="`, "delimiter", "the quote"},
		{"csv,delimiter=%FE", "delimiter", "not UTF-8"},
		{"tsv,delimiter=n", "delimiter", "after a backslash"},
		{"csv,null=a%2Cb", "null", "holds the delimiter"},
		{"csv,true=x,false=x", "true", "alike"},
		{"mysql,null=0", "null", "like true or false"},
		{"csv,decimal=5", "decimal", "decimal mark"},
		{"csv,date=YYYYMMDD", "date", "no directive"},
		{"csv,time=%H%i", "time", `"%i"`},
		{"csv,timestamp=%H%", "timestamp", `"%"`},
		{"csv,timezone=Local", "timezone", "no time zone"},
		{"csv,timezone=localtime", "timezone", "no time zone"},
		{"csv,timezone=Mars%2FOlympus", "timezone", "Europe/Berlin"},
		{"csv,encoding=cp1252", "encoding", "did you mean windows-1252?"},
		{"csv,encoding=windos-1251", "encoding", "did you mean windows-1251?"},
		{"csv,encoding=ebcdic", "encoding", "IBM037"},
		{"csv,encoding=UTF-7", "encoding", "cannot be written"},
		{"csv,encoding=latin1,bom=true", "bom", "no byte order mark"},
		{"csv,encoding=latin1,null=∅", "null", "U+2205"},
		{"csv,encoding=ISO-2022-JP,eol=none", "eol", "line break"},
	} {
		_, err := render.ParseFormat(c.name)
		refused, isAboutOption := errors.AsType[*render.OptionError](err)
		require.True(t, isAboutOption, "%s: %v", c.name, err)
		assert.Equal(t, c.option, refused.Option, c.name)
		assert.Equal(t, fault.Invalid, fault.KindOf(err), c.name)
		assert.NotEmpty(t, fault.Remedy(err), c.name)
		assert.Contains(t, err.Error()+"; "+fault.Remedy(err), c.words, c.name)
		assert.True(t, render.AttemptsFormat(c.name), c.name)
	}
}

func TestWhatProgramsLookForIsNoAttempt(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".git", ".csv", "HEAD", "desktop.ini", "_SUCCESS", "node_modules", "objects", "Thumbs.db", "*", "as", "at", "rows", "refs", "diff", "data", "raw", "by"} {
		assert.False(t, render.AttemptsFormat(name), name)
	}
	for _, name := range []string{"CSV", "json", "csv.gz", "excel_eu", "postgresql"} {
		assert.True(t, render.AttemptsFormat(name), name)
	}
}
