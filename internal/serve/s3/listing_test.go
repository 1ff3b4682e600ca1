package s3_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/serve/s3"
	"bergfs/internal/testing/testnodes"
)

// listing is what is asked for, in either version.
type listing struct {
	isV1                     bool
	prefix, delimiter, after string
	limit                    int32
	// between runs after each page but the last.
	between func()
}

// list returns the keys and the common prefixes of all pages.
func (c *client) list(l listing) (keys []string, err error) {
	var limit *int32
	if l.limit > 0 {
		limit = &l.limit
	}
	var next *string
	for {
		var objects []types.Object
		var prefixes []types.CommonPrefix
		if l.isV1 {
			page, err := c.ListObjects(c.t.Context(), &sdk.ListObjectsInput{
				Bucket: bucket, Prefix: &l.prefix, Delimiter: &l.delimiter, MaxKeys: limit, Marker: &l.after,
			})
			if err != nil {
				return keys, err
			}
			objects, prefixes, next = page.Contents, page.CommonPrefixes, page.NextMarker
			l.after = aws.ToString(next)
			require.Equal(c.t, next != nil, *page.IsTruncated)
		} else {
			page, err := c.ListObjectsV2(c.t.Context(), &sdk.ListObjectsV2Input{
				Bucket: bucket, Prefix: &l.prefix, Delimiter: &l.delimiter, MaxKeys: limit, StartAfter: &l.after, ContinuationToken: next,
			})
			if err != nil {
				return keys, err
			}
			objects, prefixes, next = page.Contents, page.CommonPrefixes, page.NextContinuationToken
			require.Equal(c.t, next != nil, *page.IsTruncated)
			require.EqualValues(c.t, len(objects)+len(prefixes), *page.KeyCount)
		}
		keys = append(keys, keysOf(c.t, objects, prefixes)...)
		if next == nil {
			return keys, nil
		}
		if l.between != nil {
			l.between()
		}
	}
}

func keysOf(t *testing.T, objects []types.Object, prefixes []types.CommonPrefix) (keys []string) {
	for _, object := range objects {
		keys = append(keys, *object.Key)
	}
	require.True(t, slices.IsSorted(keys), keys)
	for _, prefix := range prefixes {
		keys = append(keys, *prefix.Prefix)
	}
	slices.Sort(keys)
	return keys
}

func (c *client) keys(l listing) []string {
	c.t.Helper()
	keys, err := c.list(l)
	require.NoError(c.t, err)
	return keys
}

// modelListing is S3's rule, over a sorted list of all keys.
func modelListing(all []string, l listing) (keys []string) {
	for _, key := range all {
		rest, hasPrefix := strings.CutPrefix(key, l.prefix)
		if before, _, isRolledUp := strings.Cut(rest, l.delimiter); isRolledUp && l.delimiter != "" {
			key = l.prefix + before + l.delimiter
		}
		if hasPrefix && key > l.after {
			keys = append(keys, key)
		}
	}
	return slices.Compact(keys)
}

func TestListingsAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	root := testnodes.NewDir()
	files := map[string]bool{}
	for range 120 {
		// A dash and a dot sort before the slash, and a digit after it.
		key := ""
		for range random.IntN(3) {
			key += pick("a", "a-", "a.b", "a0", "é") + "/"
		}
		key += pick("a-b", "a.", "a1", "b", "a b", "<&>")
		files[key] = true
		root.Put(key, testnodes.Text(key))
	}
	all := slices.Sorted(maps.Keys(files))
	startOfKey := func() string {
		key := []rune(pick(all...))
		return string(key[:random.IntN(len(key)+1)])
	}
	server := testnodes.Serve(t, root)
	handler := s3.New(server.Gate)
	handler.SetWindowKeys(3)
	c := connect(t, server.HTTP("s3", handler), "anybody", "anything")
	for range 250 {
		l := listing{
			isV1:      random.IntN(2) == 0,
			prefix:    pick("", startOfKey(), startOfKey()),
			delimiter: pick("", "/", "/", "-", "/a"),
			after:     pick("", startOfKey()),
			limit:     int32(1 + random.IntN(25)),
		}
		require.Equal(t, modelListing(all, l), c.keys(l), "%+v", l)
	}
}

func TestAListingDescribesItsKeysAsHeadDoes(t *testing.T) {
	root := testnodes.NewDir()
	root.Put("a.csv", testnodes.Text("four"))
	c := serveNodes(t, root)
	page, err := c.ListObjectsV2(t.Context(), &sdk.ListObjectsV2Input{Bucket: bucket})
	require.NoError(t, err)
	require.Len(t, page.Contents, 1)
	assert.EqualValues(t, 4, *page.Contents[0].Size)
	assert.Equal(t, testnodes.ModTime, *page.Contents[0].LastModified)
	assert.Equal(t, c.head("a.csv").ETag, page.Contents[0].ETag)

	page, err = c.ListObjectsV2(t.Context(), &sdk.ListObjectsV2Input{Bucket: bucket, MaxKeys: new(int32(0))})
	require.NoError(t, err)
	assert.Empty(t, page.Contents)
	assert.False(t, *page.IsTruncated)
}

func TestPagesDoNotRepeatWork(t *testing.T) {
	root, before, large := testnodes.NewDir(), testnodes.NewDir(), testnodes.NewDir()
	before.Put("file", testnodes.Text(""))
	shared := testnodes.Text("x")
	for i := range 3500 {
		large.Put(fmt.Sprint(i), shared)
	}
	root.Put("before", before)
	root.Put("large", large)
	c := serveNodes(t, root)
	for round, isV1 := range []bool{false, true} {
		pages := 1
		assert.Len(t, c.keys(listing{isV1: isV1, limit: 5000, between: func() { pages++ }}), 3501)
		assert.Equal(t, 4, pages)
		assert.EqualValues(t, round+1, before.Listings.Load())
		assert.EqualValues(t, round+1, large.Listings.Load())
		assert.EqualValues(t, (round+1)*3500, shared.Stats.Load())
	}
}

func versions() *testnodes.Dir {
	root := testnodes.NewDir()
	for _, key := range []string{"t/1/a", "t/1/d/b", "t/1/e", "t/2/c", "t/2/z"} {
		root.Put(key, testnodes.Text(key))
	}
	root.Put("t/current", testnodes.Link("1"))
	return root
}

func TestALinkIsListedOnlyIfThePrefixNamesIt(t *testing.T) {
	c := serveNodes(t, versions())
	assert.Equal(t, []string{"t/1/", "t/2/", "t/current/"}, c.keys(listing{prefix: "t/", delimiter: "/"}))
	assert.Equal(t, []string{"t/1/a", "t/1/d/b", "t/1/e", "t/2/c", "t/2/z"}, c.keys(listing{}))
	through := []string{"t/current/a", "t/current/d/b", "t/current/e"}
	assert.Equal(t, through, c.keys(listing{prefix: "t/current/"}))
	assert.Equal(t, through, c.keys(listing{prefix: "t/current", limit: 1}))
	assert.Equal(t, []string{"t/current/"}, c.keys(listing{prefix: "t/current", delimiter: "/"}))
	for _, prefix := range []string{"/", "t//", "t/../", "./", "t/1/a/", "none/", "t/\x00/"} {
		assert.Empty(t, c.keys(listing{prefix: prefix}), prefix)
	}
}

func TestAllPagesAreOfOneVersion(t *testing.T) {
	for _, isV1 := range []bool{false, true} {
		root := versions()
		c := serveNodes(t, root)
		l := listing{isV1: isV1, prefix: "t/current/", limit: 1, between: func() { root.Put("t/current", testnodes.Link("2")) }}
		assert.Equal(t, []string{"t/current/a", "t/current/d/b", "t/current/e"}, c.keys(l))

		l.between = func() { root.Put("t/2", nil) }
		keys, err := c.list(l)
		assert.Equal(t, []string{"t/current/c"}, keys)
		refused(t, err, http.StatusConflict, "OperationAborted")
	}
}

func TestAFailureIsNeverAShorterListing(t *testing.T) {
	root := versions()
	root.Put("t/down", testnodes.FailingDir(fault.Unavailable.Errorf("the store is down")))
	unsized := testnodes.Text("rows")
	unsized.StatErr = fault.Damaged.Errorf("a data file is damaged")
	root.Put("damaged/all.csv", unsized)
	refusedFile := testnodes.Text("rows")
	refusedFile.StatErr = fault.TooLarge.Errorf("too many rows for a sheet")
	root.Put("large/all.xlsx", refusedFile)
	c := serveNodes(t, root)

	for _, prefix := range []string{"t/", "t/down/", "t/down/deeper/"} {
		_, err := c.list(listing{prefix: prefix})
		refused(t, err, http.StatusServiceUnavailable, "ServiceUnavailable")
		assert.ErrorContains(t, err, "the store is down")
	}
	assert.Contains(t, c.keys(listing{prefix: "t/", delimiter: "/"}), "t/down/")
	_, err := c.list(listing{prefix: "damaged/"})
	refused(t, err, http.StatusInternalServerError, "InternalError")

	assert.Equal(t, []string{"large/all.xlsx"}, c.keys(listing{prefix: "large/"}))
	_, err = c.get("large/all.xlsx", "0-0")
	refused(t, err, http.StatusRequestEntityTooLarge, "EntityTooLarge")
}

func TestNamesAreText(t *testing.T) {
	root := testnodes.NewDir()
	plain := []string{"plain/\"'</Key><x>&amp;", "plain/a\r\nb", "plain/a+b %2F;?#", "plain/冰山"}
	odd := []string{"odd/\x01", "odd/\xff"}
	for _, key := range slices.Concat(plain, odd) {
		root.Put(key, testnodes.Text(key))
	}
	c := serveNodes(t, root)
	assert.Equal(t, plain, c.keys(listing{prefix: "plain/", limit: 1}))
	_, err := c.list(listing{prefix: "odd/"})
	assert.ErrorContains(t, err, "encoding-type=url")

	page, err := c.ListObjectsV2(t.Context(), &sdk.ListObjectsV2Input{Bucket: bucket, EncodingType: types.EncodingTypeUrl})
	require.NoError(t, err)
	require.Len(t, page.Contents, len(plain)+len(odd))
	for i, want := range slices.Concat(odd, plain) {
		key, err := url.QueryUnescape(*page.Contents[i].Key)
		require.NoError(t, err)
		assert.Equal(t, want, key)
		assert.Equal(t, want, c.read(key, ""))
	}
}

func TestBadListingsAreRefused(t *testing.T) {
	c := serveNodes(t, versions())
	for _, query := range []string{
		"max-keys=-1", "max-keys=many", "encoding-type=hex", "list-type=2&continuation-token=%21", "list-type=2&continuation-token=AAAA",
		"prefix=%zz", "prefix=" + strings.Repeat("a", 5000),
	} {
		status, body := fetch(t, newGet(t, c.url+"/bergfs?"+query))
		assert.Equal(t, http.StatusBadRequest, status, query)
		assert.Contains(t, body, "<Code>InvalidArgument</Code>", query)
	}
}
