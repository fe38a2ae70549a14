package ingest_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestEncodings(t *testing.T) {
	samples := [][3]string{ // the codec, a name, and what the warning calls it
		{"utf-16", "Zoë 北京"}, {"utf-16-le", "Zoë"}, {"utf-16-be", "Zoë"}, {"utf-32", "Zoë"},
		{"cp1252", "Müller", "Windows-1252"}, {"cp1252", "Conceição – 5 €", "Windows-1252"},
		{"gbk", "北京", "GBK"}, {"gbk", "华东区销售额（万元）", "GBK"},
		{"cp932", "東京", "Shift-JIS"}, {"cp932", "売上データ表①", "Shift-JIS"},
		{"cp949", "서울특별시 강남구 매출", "EUC-KR"}, {"cp950", "臺北市銷售額", "Big5"},
		{"cp1251", "Москва", "Windows-1251"}, {"cp1250", "Wałęsa", "Windows-1250"},
	}
	list, _ := json.Marshal(samples)
	files := made(t, fmt.Sprintf(`
for i, (codec, name, _) in enumerate(%s):
    with open(f"{i}.csv", "wb") as file:
        file.write(f"name,n\r\n{name},1\r\n".encode(codec))`, list))

	frame := func(name string) string { return "name:string,n:integer\n" + name + ",1\n" }
	cases := map[string]fileCase{
		"by option":      {file: "name,n\n\xe1\xe8\xde\xed\xe1,1\n", options: "encoding=windows-1253", want: frame("αθήνα")},
		"wrong option":   {file: "name,n\nM\xfcller,1\n", options: "encoding=utf-8", refusal: "line 2 is not valid utf-8"},
		"unknown option": {file: sales, options: "encoding=base64", refusal: "unknown encoding"},
		"two in a file":  {file: "name\nZoë\nJosé\nM\xfcller\n", refusal: "line 4 is not"},
		"loose accents":  {file: "name,n\nZoe\u0308\ufa19,1\n", want: frame("Zoë\ufa19")},
		"late in a file": {
			file: "name,n\n" + strings.Repeat("\n", 2<<20) + "M\xfcller,1\n", want: frame("Müller"), warns: warns("Windows-1252"),
		},
	}
	for i, sample := range samples {
		c := fileCase{file: files[fmt.Sprint(i, ".csv")], want: frame(sample[1])}
		if sample[2] != "" {
			c.warns = warns("read as " + sample[2])
		}
		cases[sample[0]+" "+sample[1]] = c
	}
	runCases(t, cases)
}
