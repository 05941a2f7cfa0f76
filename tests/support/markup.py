"""Markup in which "target" stands twice, with the first one's offset in Label Studio's editor."""

TAIL = "<p>a target, a target</p>"

#: By name: what comes before TAIL, and the offset in a frame and inline.
MARKUP = {
    "entities": ("<p>😀 <b>a&amp;b</b>&nbsp;&copy &#x1F600;&bogus;<br>c<br/></p>\n", 22, 22),
    "a page": (
        "<!DOCTYPE html>\n<html>\n<head>\n<meta charset='utf-8'>\n<title>A &amp; B</title>\n"
        "<style>p > b {}</style>\n</head>\n<body>\n",
        3,
        23,
    ),
    "a head without its tag": ("<title>Hi</title> <link rel='x'>\n", 2, 6),
    "leading space": (" \n\t<!-- c --> &#32;x ", 4, 9),
    "a leading hard space": ("&nbsp; ", 4, 4),
    "scripts": ("<script>1 < 2</script> <p>x<SCRIPT>'</p>'</SCRIPT>y</p>", 4, 5),
    "line ends": ("<p>a\r\nb\rc&#13;&#10;d</p>\r\n", 10, 10),
    "a style in the body": ("<p>x</p><style>b > i {}</style>", 11, 11),
    "pre": ("<pre>\n\nx</pre><pre><b>\ny</b></pre><textarea>\r\nz</textarea>", 7, 7),
    "frames": ("<iframe src='x'>no <b>frames</b></iframe> <template><p>t</p></template>x", 3, 4),
    "noscript": (
        "x<noscript><img src='a?b=1&c' alt='' style='display: none;'><b>R&amp;D</b></noscript>",
        70,
        70,
    ),
    "noscript in the head": ("<head><noscript><img src='x'></noscript></head> ", 2, 18),
    "a table": ("<table>\n<tr>\n<td>a<td>b</tr>\n</table><select><option>c</select>", 8, 8),
    "broken": ("<p>1 < 2 <b><i>x</b></i></br></div><![CDATA[y]]><?z?>", 10, 10),
    "a drawing": ("<svg><title>Logo</title><style>a{}</style><path d='M0'/></svg>", 9, 9),
    "after the body": ("<html><body>x</body>\n</html>\n", 5, 5),
}
