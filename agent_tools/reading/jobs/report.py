"""What the model is told of a career page."""

import re
from dataclasses import asdict, dataclass

from agent_tools.reading import Unreadable, documents, markup
from agent_tools.reading.jobs import leads, postings, structure, words
from agent_tools.reading.jobs.job import Job, merged
from agent_tools.reading.jobs.outline import Outline

BY_STRUCTURE = "page structure"
PAGE_FOLLOWS = "The page itself, to check and complete the above:"
CUT = "[Cut here. web_scrape gives the rest.]"
# In characters. The page's text shrinks beside a long list, so that a large model gets both uncut.
RESULT_ROOM, MOST_TEXT, LEAST_TEXT = 28_000, 16_000, 2_000
PROSE = 200


@dataclass
class Findings:
    jobs: list[Job]
    methods: list[str]
    why_none: str
    leads: list[str]


def read(url: str, content_type: str, body: bytes) -> str:
    try:
        if documents.kind(body, content_type) != "markup":
            text = documents.convert(body, "", content_type)
            return f"{url} is not a web page, so here is its text.\n\n{text}"
    except Unreadable as refusal:
        raise Unreadable(f"{url}: {refusal}") from refusal
    found = examine(url, content_type, body)
    count = f"{len(found.jobs)} job{'s' * (len(found.jobs) > 1)}"
    head = f"{count} on {url}\nMethod: {' and '.join(found.methods)}" if found.jobs else found.why_none
    if BY_STRUCTURE in found.methods:
        head += ", which can err. Check the list against the page below."
    lines = [f"{number}. {_line(job)}" for number, job in enumerate(found.jobs, 1)]
    told = "\n".join([head, *found.leads, "", *lines]).strip()
    if found.jobs and BY_STRUCTURE not in found.methods:
        return told
    room = max(LEAST_TEXT, min(MOST_TEXT, RESULT_ROOM - len(told)))
    text = _page_text(markup.load(url, content_type, body), room)
    return f"{told}\n\n{PAGE_FOLLOWS}\n\n{text}" if text else told


def _page_text(tree: markup.Element, room: int) -> str:
    """No guess at where the jobs are. What does not fit is first long prose, and then the menus."""
    markup.drop(tree, markup.UNSEEN)
    for around in tree.xpath(markup.FRAME):
        around.drop_tree()
        around.tail = None
        next(tree.iter("body"), tree).append(around)
    if len(text := markup.markdown(tree)) > room:
        for element in tree.iter():
            element.text, element.tail = _opening(element.text or ""), _opening(element.tail or "")
        text = markup.markdown(tree)
    # Half a link would look like a whole one.
    return text if len(text) <= room else f"{text[:room].rsplit(maxsplit=1)[0]}\n{CUT}"


def _opening(prose: str) -> str:
    prose = re.sub(r"\s+", " ", prose)
    return f"{prose[:PROSE]}… " if len(prose) > PROSE else prose


def examine(url: str, content_type: str, body: bytes) -> Findings:
    tree = markup.load(url, content_type, body)
    sources = {
        "schema.org JobPosting (JSON-LD)": postings.from_json_ld(url, tree),
        "schema.org JobPosting (microdata)": postings.from_microdata(url, tree),
    }
    onward = leads.systems(url, tree)
    if following := leads.next_page(url, tree):
        onward.append(f"Next page: {following}")
    others, scripted = leads.other_pages(url, tree), markup.needs_script(tree)
    markup.drop(tree, "//*[contains(@itemtype, 'JobPosting')][.//*[@itemprop='title']]")
    page = Outline(tree)
    # Sites often mark up only some of their jobs, or leave out the links.
    sources[BY_STRUCTURE] = structure.jobs(url, page)
    jobs: list[Job] = []
    methods = []
    for method, more in sources.items():
        if len(both := merged(jobs, more)) > len(jobs):
            methods.append(method)
        jobs = both
    if not jobs:
        onward += [f"May have the list: {each}" for each in others]
    return Findings(jobs, methods, _why_none(url, page, scripted), onward)


def _why_none(url: str, page: Outline, scripted: bool) -> str:
    for piece in page.pieces:
        said = markup.words(piece.path[0]) if len(page.spans[piece.path[0]]) < 6 else piece.text
        for sentence in re.split(r"(?<=[.!?]) ", said):
            if words.NO_OPENINGS.search(sentence) and not words.HEDGE.search(sentence) and not piece.hidden:
                return f'No openings: {url} says "{sentence[:200]}"'
    cause = " The page is empty without JavaScript." * scripted
    return f"Could not find a list of jobs on {url}, which does not mean that there are none.{cause}"


def _line(job: Job) -> str:
    stated = [f"{name}: {value}" for name, value in asdict(job).items() if value and name != "title"]
    return " | ".join([job.title, *stated])
