"""Where a career page sends its reader for more."""

import re
from urllib.parse import urldefrag

from agent_tools.reading import markup
from agent_tools.reading.jobs import words
from agent_tools.reading.markup import Element

NAME = r"([\w-]+)"
# The pattern of an address, and the list of all jobs that it belongs to. Without one, the address is given.
SYSTEMS = [
    (
        "Greenhouse",
        rf"boards(\.eu|)\.greenhouse\.io/(?:embed/[\w/]+\?\S*?for=)?{NAME}",
        r"job-boards\1.greenhouse.io/\2",
    ),
    ("Lever", rf"(?:jobs|api)(\.eu|)\.lever\.co/(?:v0/postings/)?{NAME}", r"jobs\1.lever.co/\2"),
    ("Personio", rf"//{NAME}\.jobs\.personio\.(de|com)", r"\1.jobs.personio.\2/"),
    ("Ashby", rf"jobs\.ashbyhq\.com/{NAME}", r"jobs.ashbyhq.com/\1"),
    ("Workable", rf"apply\.workable\.com/(?!j/){NAME}", r"apply.workable.com/\1/"),
    ("SmartRecruiters", rf"(?:jobs|careers)\.smartrecruiters\.com/{NAME}", r"careers.smartrecruiters.com/\1"),
    ("Recruitee", rf"//(?!www|cdn){NAME}\.recruitee\.com", r"\1.recruitee.com/"),
    ("Teamtailor", rf"//(?!www|scripts){NAME}\.teamtailor\.com", r"\1.teamtailor.com/jobs"),
    ("BambooHR", rf"//(?!www){NAME}\.bamboohr\.com", r"\1.bamboohr.com/careers"),
    ("JOIN", rf"//join\.com/companies/{NAME}", r"join.com/companies/\1"),
    ("Workday", r"\.myworkday(?:jobs|site)\.com", ""),
    ("SuccessFactors", r"\.successfactors\.(?:com|eu)", ""),
    ("softgarden", r"\.softgarden\.(?:io|de)", ""),
    ("d.vinci", r"\.dvinci(?:-hr|-easy)?\.(?:com|de)", ""),
    ("rexx", r"\.rexx-(?:systems|recruitment)\.com", ""),
    ("onlyfy", r"\.onlyfy\.jobs", ""),
    ("Jobvite", r"jobs\.jobvite\.com", ""),
    ("iCIMS", r"\.icims\.com", ""),
    ("Taleo", r"\.taleo\.net", ""),
    ("Breezy", r"\.breezy\.hr", ""),
    ("JazzHR", r"\.applytojob\.com", ""),
]
# Where a board that needs JavaScript has its jobs for programs.
FEEDS = {
    rf"//jobs\.ashbyhq\.com/{NAME}": r"https://api.ashbyhq.com/posting-api/job-board/\1",
    rf"boards\.greenhouse\.io/(?!embed/){NAME}": r"https://boards-api.greenhouse.io/v1/boards/\1/jobs",
}
NEXT = re.compile(
    r"(?i)\W*(?:next(?: page)?|go to next page|(?:zur )?nächsten?(?: seite)?|weiter|vor|older"
    r"|(?:load|show) more(?: \w+)?|(?:mehr|weitere)(?: \w+)? (?:laden|anzeigen))\W*|[›»>→]"
)
PAGED = re.compile(r"(?i)page|seite|offset|start|[?&]pg?=|/\d{1,3}/?$")
CAREERS = re.compile(r"(?i)\b(?:careers?|karriere|jobs|stellen|(?:job|stellen)suche)\b")


def systems(url: str, tree: Element) -> list[str]:
    addresses = tree.xpath("//iframe/@src|//iframe/@data-src|//script/@src|//a/@href|//@data-url")
    for script in tree.xpath("//script[not(@src)]/text()"):
        addresses += re.findall(r"https://[^\s\"'<>\\]+", script.replace("\\/", "/"))
    found: dict[str, str] = {}
    for name, pattern, board in SYSTEMS:
        for address in addresses:
            if match := re.search(pattern, address):
                target = f"https://{match.expand(board)}" if board else address
                if not re.search(pattern, url) and "//www." not in target:
                    found.setdefault(name, target)
    return [f"Applicant system: {name}, {target}" for name, target in found.items()]


def next_page(url: str, tree: Element) -> str:
    stated = tree.xpath("(//a|//link)[contains(concat(' ', @rel, ' '), ' next ')]/@href")
    for link in tree.xpath("//a[@href]"):
        labels = [markup.words(link), link.get("aria-label", ""), link.get("title", "")]
        classed = re.search(r"\bnext\b", f"{link.get('class')} {link.getparent().get('class')}")
        if (classed or any(map(NEXT.fullmatch, labels))) and PAGED.search(link.get("href")):
            stated.append(link.get("href"))
    # A row of numbers: the one after the current page's.
    for current in tree.xpath(
        "//*[@aria-current or contains(@class, 'current') or contains(@class, 'active')]"
    ):
        if re.fullmatch(r"[0-9]{1,4}", number := markup.words(current)):
            stated += current.xpath("following::a[1][normalize-space() = $n]/@href", n=str(int(number) + 1))
    return next((each for each in stated if _elsewhere(url, each)), "")


def other_pages(url: str, tree: Element) -> list[str]:
    """Frames and links that may hold the list, the likeliest first."""
    frames = tree.xpath("//iframe/@src|//iframe/@data-src|//frame/@src")
    frames = [each for each in frames if not any(re.search(pattern, each) for _, pattern, _ in SYSTEMS)]
    found = [
        markup.absolute(url, each) for each in frames if words.JOB_CLASS.search(each) or CAREERS.search(each)
    ]
    found += [match.expand(feed) for board, feed in FEEDS.items() if (match := re.search(board, url))]
    links = tree.xpath("//a[starts-with(@href, 'http')]")
    for pattern in (words.OPENINGS, CAREERS):
        found += [link.get("href") for link in links if pattern.search(markup.words(link))]
    return [each for each in dict.fromkeys(found) if each and _elsewhere(url, each)][:5]


def _elsewhere(url: str, address: str) -> bool:
    return urldefrag(address).url.rstrip("/") != urldefrag(url).url.rstrip("/")
