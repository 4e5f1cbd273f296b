"""Word."""

from io import BytesIO

import mammoth

from agent_tools.reading import Unreadable, markup

STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='List Bullet'] => ul > li:fresh
p[style-name='List Number'] => ol > li:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh
p[style-name='List Bullet 3'] => ul|ol > li > ul|ol > li > ul > li:fresh
p[style-name='List Number 3'] => ul|ol > li > ul|ol > li > ol > li:fresh
comment-reference => sup
"""


def read(body: bytes, pages: str = "") -> str:
    # Pictures keep their description, and are not unpacked.
    pictures = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(BytesIO(body), style_map=STYLES, convert_image=pictures).value
    tree = markup.parse(f"<body>{html}</body>")
    for link in tree.xpath("//a[starts-with(@href, '#')]"):
        link.drop_tree() if link.text == "↑" else link.drop_tag()
    if not (text := markup.markdown(tree)):
        raise Unreadable("The Word document has no text. Text in pictures cannot be read.")
    return f"[A Word file has no fixed pages, so this is all of it.]\n\n{text}" if pages else text
