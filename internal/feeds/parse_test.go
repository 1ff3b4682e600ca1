package feeds_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestAMistakeIsRefusedWithItsLineAndTheNearestName(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Tag("audited", s.Append(row{"id": 1}))
	for text, words := range map[string][]string{
		"":                                        {"is empty"},
		"feeds:\n":                                {"line 1", "no feeds"},
		"feed:\n  f: {table: shop.orders}":        {"line 1", "did you mean feeds?"},
		"feeds:\n  - table: shop.orders":          {"line 2", "key: value"},
		"feeds:\n  f:\n    select: id":            {"line 2", "names no table"},
		"feeds:\n  a/b: {table: shop.orders}":     {"line 2", "name of a feed"},
		"feeds:\n  ..: {table: shop.orders}":      {"line 2", "name of a feed"},
		"feeds:\n  .bergfs: {table: shop.orders}": {"line 2", "name of a feed"},
		"feeds:\n  f: {table: shop.order}":        {"line 2", "did you mean shop.orders?"},
		"feeds:\n  f: {table: shp.orders}":        {"line 2", "did you mean shop?"},
		"feeds:\n  f: {table: shop}":              {"line 2", "shop"},
		"feeds:\n  f: {table: ../shop/orders}":    {"line 2", "not the name of a table"},
		"feeds:\n\tf: {table: shop.orders}":       {"line 2", "indent with spaces"},
		feedOf() + "  f:\n    table: shop.orders": {"line 4", "on line 2 already"},
		feedOf() + "---\n" + feedOf():             {"line 4", "second document"},

		feedOf("selct: id"):                           {"line 4", "did you mean select?"},
		feedOf("Where: id = 1"):                       {"line 4", "did you mean where?"},
		feedOf("select: id", "select: price"):         {"line 5", "on line 4 already"},
		feedOf("select:"):                             {"line 4", "no value"},
		feedOf("where:  "):                            {"line 4", "no value"},
		feedOf("where: !paid x"):                      {"line 4", "quotes"},
		feedOf("select: *, -secret"):                  {"line 4", "put quotes around"},
		feedOf("select: id, prise"):                   {"line 4", "did you mean price?"},
		feedOf("select: -secrett"):                    {"line 4", "did you mean secret?"},
		feedOf("select: _file"):                       {"line 4", `unknown column "_file"`},
		feedOf(`select: "*, id as price"`):            {"line 4", "two columns"},
		feedOf("key: id", "where: prise > 1"):         {"line 5", "price"},
		feedOf("where: price > 'high'"):               {"line 4", "high"},
		feedOf("order: prise desc"):                   {"line 4", "did you mean price?"},
		feedOf("split: regoin"):                       {"line 4", "region"},
		feedOf("key: prise"):                          {"line 4", "did you mean price?"},
		feedOf("select: price", "key: id"):            {"line 5", "not selected"},
		feedOf("revision: auditd"):                    {"line 4", "did you mean audited?"},
		feedOf("revision: main~1"):                    {"line 4", "no branch or tag"},
		feedOf("history: 7"):                          {"line 4", "like 7d"},
		feedOf("history: 1M"):                         {"line 4", "like 7d"},
		feedOf("schema: 9"):                           {"line 4", "the current one is 0"},
		feedOf("as: cvs"):                             {"line 4", "csv"},
		feedOf("as: csv,header"):                      {"line 4", "header"},
		feedOf("as: csv,null"):                        {"line 4", "option=value"},
		feedOf("as:", "  eol: lf", "  delimeter: x"):  {"line 6", "delimiter"},
		feedOf("as:", "  encoding: windows-1525"):     {"line 5", "windows-125"},
		feedOf("as:", "  delimiter: |", "  eol: lf"):  {"line 5", "delimiter"},
		feedOf("as: {format: fixed, widths: [3, 4]}"): {"line 4", "widths"},
		feedOf("file: ../all.csv"):                    {"line 4", "slash"},
		feedOf("file: x{committed:%D}"):               {"line 4", "slash"},
		feedOf("file: manifest.json"):                 {"line 4", "control file"},
		feedOf("file: x{snapshto}"):                   {"line 4", "did you mean snapshot?"},
		feedOf("file: x{snapshot"):                    {"line 4", "brace"},
		feedOf("file: x{split}"):                      {"line 4", "has no split"},
		feedOf("split: region", "file: all.csv"):      {"line 5", "put {split} in it"},
		feedOf("split: region", "file: x{split:%Y}"):  {"line 5", "no date or time"},
	} {
		refusal := s.refusal(t, text)
		for _, word := range append(words, "feeds.yaml") {
			assert.Contains(t, refusal, word, text)
		}
	}
}

// firstFeedsFile has every key of the first release that had feeds. It must open in all later ones.
const firstFeedsFile = `feeds:
  billing:
    table: shop.orders
    revision: main                      # a branch or tag
    schema: 0
    select: id as NO, region, price
    where: region = 'München'
    order: price desc
    split: region
    as: {format: csv, delimiter: "|", eol: crlf, header: false, null: NULL}
    file: ORDERS_{split}.txt
    key: id
    history: 7d
`

func TestTheFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Append(row{"id": 1, "region": "München"}, row{"id": 2, "region": "München", "price": 5}, row{"id": 3, "region": "Köln"},
		row{"id": 4, "region": "München", "price": 7})
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(firstFeedsFile)
	require.NoError(t, err)
	edited := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(firstFeedsFile) }
	for name, text := range map[string]string{
		"clean":           firstFeedsFile,
		"Notepad":         "\uFEFF" + edited("\n", "\r\n"),
		"UTF-16":          wide,
		"stray spaces":    edited("\n", "  \t\n\n", ": ", " :   "),
		"no last newline": strings.TrimSpace(firstFeedsFile),
		"document marks":  "---\n" + firstFeedsFile + "---\n",
		"lists":           edited("id as NO, region, price", "[id as NO, region, price]", "key: id", "key:\n      - id"),
		"folded":          edited("where: region", "where: >\n      region\n     "),
		"slashes":         edited("shop.orders", "shop/orders"),
		"step":            edited(`{format: csv, delimiter: "|", eol: crlf, header: false, null: NULL}`, "csv,delimiter=%7C,eol=crlf,header=false,null=NULL"),
		"merged":          edited("  billing:\n    table: shop.orders", "  base: &base {table: shop.orders, key: price}\n  billing:\n    <<: *base"),
	} {
		got := s.openFile(text).Read("billing/current/ORDERS_M%C3%BCnchen.txt")
		assert.Equal(t, "1|München|NULL\r\n4|München|7\r\n2|München|5\r\n", got, name)
	}
}
