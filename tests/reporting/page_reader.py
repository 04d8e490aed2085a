"""A report's HTML as a reader meets it."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """`text` is the prose, without style sheets and R's print-outs; `rows` are the tables'."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.rows, self.labels, self._open, self._prose = [], [], [], [], []
        self.feed(html)
        self.text = " ".join("".join(self._prose).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag not in ("meta", "link"):
            self._open.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
        self._prose.append("" if tag == "code" else " ")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        inside = self._open[-1] if self._open else None
        if inside in ("td", "th"):
            self.rows[-1][-1] += data
        if inside == "text":
            self.labels.append(data)
        elif inside not in ("style", "pre"):
            self._prose.append(data)

    def row(self, first):
        return next(row[1:] for row in self.rows if row[0] == first)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]
