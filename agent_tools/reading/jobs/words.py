"""The English and German of career pages."""

import re
from functools import cache


def _any(words: str, before: str = r"\b", after: str = r"\b") -> re.Pattern[str]:
    """Alternatives are set apart by spaces, and `_` stands for a space."""
    return re.compile(f"{before}(?:{'|'.join(words.split()).replace('_', ' ')}){after}", re.I)


GENDER = re.compile(
    r"[(\[]?\b[mwfdxh] ?[/|,] ?[mwfdxh](?: ?[/|,] ?(?:divers|div|[mwfdxi]))*\b\*?[)\]]?"
    r"|\((?:all genders?|alle geschlechter|gn\*?|mwd|wmd|a\*?|d-[mw]-[mw]|[mw]-[mw]-d)\)",
    re.I,
)
GENDERED = re.compile(r"\w{3}(?:[*:_]|/-?)(?:in|r)\b")
ENGLISH_ROLE = _any(
    r"""engineer developer programmer architect designer manager director analyst scientist researcher
    specialist consultant coordinator administrator assistant associate officer executive representative
    technician mechanic electrician plumber carpenter welder machinist operator driver nurse physician doctor
    therapist pharmacist teacher tutor lecturer professor instructor trainer coach counsel counsell?or
    attorney paralegal accountant bookkeeper controller auditor recruiter writer editor producer marketer
    strategist planner buyer advis[eo]r supervisor lead leader intern internship apprentice trainee fellow
    postdoc(?:toral)? studentship phd chef cook baker barista bartender server cashier clerk receptionist
    cleaner worker agent advocate tester owner president generalist installer inspector surveyor librarian
    secretary foreman \w{3,}ologist \w{2,}keeper head_of chief vp cto cfo coo sre"""
)
# German builds its titles by compounding, so these are the ends of words.
GERMAN_ROLE = _any(
    r"""entwickler leiter leitung berater arbeiter techniker mechaniker troniker elektriker ingenieur
    informatiker referent assistent assistenz manager fahrer pfleger erzieher käufer buchhalter helfer meister
    monteur konstrukteur disponent planer prüfer betreuer redakteur therapeut student praktikant laborant
    führer schlosser tischler bäcker lehrer kellner lagerist jurist doktorand kraft kaufmann kauffrau
    kaufleute arzt ärztin angestellter? pädagoge? beauftragter? koch köchin aushilfe praktikum azubi
    auszubildender? ausbildung_(?:zu[mr]|als) duales_studium professur""",
    before="",
    after=r"(?:in)?\b",
)
OPENINGS = _any(
    r"""(?:open|current|available|latest|all|our)_(?:job_)?(?:positions?|roles?|jobs|opportunities) openings
    vacanc(?:y|ies) job_(?:listings|offers|board|opportunities)
    (?:we(?:.re|_are)|now|currently)_(?:hiring|looking_for) positions_available ^jobs\b
    following_(?:positions|roles) offenen?_(?:stellen|positionen|jobs)
    (?:aktuelle|freie|alle|unsere)n?_(?:stellen|jobs)
    stellen(?:angebote?|ausschreibungen|anzeigen|markt|börse) job(?:angebote|börse) vakanzen wir_suchen
    suchen_wir wir_stellen_ein ausbildungsplätze"""
)
# Headings of the parts of a career page that are not its jobs.
ELSEWHERE = _any(
    r"""benefits? perks? values blog news press stories testimonials? quotes? faqs? events? posts? leadership
    why_(?:join|work|us) (?:what_)?we_offer meet_(?:the|our|your) our_(?:team|people|culture) life_at
    (?:hiring|application|interview)_process how_(?:we_hire|to_apply) team.members? contact requirements
    responsibilities qualifications vorteile wir_bieten bieten_wir warum werte neuigkeiten aktuelles magazin
    stimmen einblicke unser_team \w*prozess ansprech\w+ kontakt (?:deine|ihre)_aufgaben (?:dein|ihr)_profil
    anforderungen filter\w* erwartet_(?:dich|sie)"""
)
DESCRIPTION = _any(
    r"""requirements responsibilities qualifications what_you about_you you_(?:have|bring) aufgaben\w* profil
    anforderungen qualifikation\w* voraussetzungen bring\w+_(?:du|sie)_mit mitbring\w+"""
)
NOT_JOBS_CLASS = _any(r"benefits? perks? testimonials? quotes? faqs? author team-members? staff person")
NEWS_CLASS = _any(r"blog news")  # Under a heading such as "Vacancies", a news list holds jobs.
# What a department's card or a filter says, and no job does.
COUNT = re.compile(
    r"(?i)\b\d+ (?:open |offene )?(?:jobs?|roles?|positions?|openings?|stellen?)\b|\(\d{1,3}\)$"
)
LEAD_IN = re.compile(
    r"(?i)^(?:wir suchen|we(?:.re| are) (?:hiring|looking for))\b.*?(?::| eine[n/*:]*| an?) "
)
NOT_A_TITLE = _any(
    r"""apply view see read learn show load more details? back next previous share meet how why what when our
    we you your my i the an? about join become life_at working_at day_in search filter sort sign subscribe
    (?:job|career)s?$ job_(?:alerts?|title) all_ no_ don.t can.t didn.t not_ jetzt mehr weiter\w* zurück
    zu[mr] hier alle wir unsere? warum wie was so du sie deine? ihre? eine? bewerben ansehen keine? nichts
    interview download pdf der die das home$ datenschutz\w* privacy impressum
    \d+_(?:tips|things|ways|reasons|jobs|open|tage|days|stellen|offene)""",
    before=r"^\W*",
)
# The doors of a career site, which lead to lists.
AUDIENCES = re.compile(
    r"(?i)(?:(?:ausbildung|duales studium|praktikum|praktika|(?:schüler|student|absolvent)\S*"
    r"|internships?|und|and|&)[ ,]*)+"
)
CLOSED = _any(
    r"""closed filled expired besetzte? abgelaufene? previously_advertised
    past_(?:positions|roles|openings|vacancies)"""
)
TITLE_LABEL = _any(r"(?:job_)?title job role position vacancy stelle (?:stellen|job)?(?:titel|bezeichnung)")
FILE_NOTE = re.compile(r"(?i)\s*[(\[](?:pdf|docx?)\b[^()]{0,25}[)\]]$")
UNSOLICITED = _any(
    r"""initiativ\w* (?:spontan|blind)bewerbung\w*
    (?:open|general|speculative|unsolicited|spontaneous)_(?:application|interest)s?
    talent.?(?:pool|community|network)"""
)
APPLY = _any(r"apply \w*bewerb\w+ view_(?:job|role|position) zur_stelle\w* stellen(?:anzeige|beschreibung)")
FILLER = _any(
    r"""apply view see read learn more details? (?:new|neu|featured|top)$ job_description
    stellen(?:anzeige|beschreibung) share save jetzt mehr zu[mr] bewerben ansehen weiterlesen download pdf""",
    before=r"^\W*",
)
NO_OPENINGS = _any(
    r"""(?:no|not_have_any|\w+n.t_have_any|\w+n.t_any|\b0)_(?:\w+_){0,2}(?:openings|vacancies|positions|roles|jobs)
    nothing_(?:open|available) (?:not|\w+n.t)_(?:currently_|actively_)?(?:hiring|recruiting)
    all_(?:our_)?(?:positions|roles)_(?:\w+_){1,2}filled
    (?:keine|\b0)_(?:\w+_){0,2}(?:\w*stellen\w*|positionen|vakanzen|jobs|jobangebote)
    alle_(?:\w+_)?(?:stellen|positionen)_(?:\w+_){0,3}besetzt"""
)
# "No jobs" is then said of a search, or of what may be.
HEDGE = _any(
    r"match\w* filter\w* search passend\w* suche suchkriterien ^if even_if ^(?:auch_)?wenn ^falls ^sollten?"
)
JOB_ADDRESS = re.compile(
    r"(?i)/(?:[\w-]*(?:job|stelle|position|vacanc|opening|vakanz|ausschreibung)[\w-]*|roles?|o|j)/[^/?#]"
    r"|[?&](?:gh_jid|job_?id|jid|stelle\w*)=|//(?:jobs|apply)\.[^/]+/[^/]+/.|/(?:careers?|karriere)/\d"
)
OTHER_ADDRESS = re.compile(r"(?i)/(?:blog|news|press|presse|magazin\w*|stor(?:y|ies)|events?|aktuelles)/.")
JOB_CLASS = re.compile(r"(?i)job|vacanc|opening|posting|stelle|vakanz|\b(?:position|role)s?\b(?!-[rasf])")

TYPE = _any(
    r"""(?:full|part).?time permanent temporary contract(?:or)? fixed.term freelance internship apprenticeship
    seasonal casual per_diem working_student voll-?_?(?:oder|und|/)_?teilzeit vollzeit teilzeit
    (?:un)?befristet festanstellung minijob werkstudent(?:in)? praktikum ausbildung freiberuflich
    ^(?:\d\d_?[-–]_?)?\d{2,3}(?=_?%$)
    \d[\d,.]*_?(?:std|stunden|wochenstunden|hours|hrs)\.?(?:/|_pro_|_per_|_a_)(?:woche|week)"""
)
SALARY = re.compile(
    r"(?i)(?:[$€£]|\b(?:eur|usd|gbp|chf)) ?\d|\d ?k? ?(?:[$€£]|(?:euro?|usd|gbp|chf)\b)|\btv-?(?:öd|l)\b"
)
MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    rf"(?i)\b(?:\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{2,4}}|\d\d?(?:\.|st|nd|rd|th)? {MONTH} \d{{4}}"
    rf"|{MONTH} \d\d?,? \d{{4}}|\d+\+? \w+ ago|vor \d+ \w+)\b"
)
PLACE = _any(
    r"""remote hybrid on.?site home.?office worldwide anywhere deutschlandweit bundesweit europe (?-i:US|EU)
    emea apac usa uk united_(?:states|kingdom) germany deutschland austria österreich switzerland schweiz
    canada australia india france spain netherlands ireland poland berlin hamburg münchen munich köln cologne
    frankfurt stuttgart düsseldorf leipzig dortmund essen bremen dresden hannover nürnberg bonn münster
    karlsruhe mannheim augsburg kiel freiburg aachen mainz kassel ulm wien vienna graz linz salzburg zürich
    zurich basel bern london manchester edinburgh bristol leeds dublin paris amsterdam madrid barcelona lisbon
    stockholm copenhagen warsaw new_york san_francisco los_angeles seattle boston chicago austin denver
    toronto vancouver sydney melbourne singapore tokyo bangalore (?-i:[A-Z][a-z]+,_[A-Z]{2}$)
    (?-i:\d{5}_[A-ZÄÖÜ]\w+)"""
)
TOWN = re.compile(r"[A-Z][\w .]{2,20}, [A-Z]{2}|\d{5} [\w .-]+|\w+ (?:am|an der|im) \w+")
DEPARTMENT = _any(
    r"""engineering product design marketing sales finance legal operations people hr it data research support
    customer_(?:success|service|support) security vertrieb entwicklung produktion verwaltung logistik einkauf
    personal finanzen technik pflege""",
    before="^",
    after=r"(?: (?:&|and|und) \w+)?$",
)
# What a label, a column's head or a class name calls each field.
LABELS = {
    "location": _any(
        r"""locations? facility based(?:_in)? city office where (?:stand|arbeits|einsatz|dienst)?orte? stadt
    region"""
    ),
    "type": _any(
        r"""(?:employment|job|contract|work)?.?type employment commitment contract schedule hours art umfang
    pensum arbeitszeit (?:anstellung|beschäftigung|vertrag)(?:sart)?"""
    ),
    "department": _any(
        r"departments? dept einrichtung team category division abteilung (?:fach)?bereich kategorie"
    ),
    "company": _any(r"company employer unternehmen arbeitgeber firma"),
    "closes": _any(r"closes closing(?:_date)? deadline apply_by bewerbungs(?:frist|schluss) frist"),
    "other": _any(r"start(?:_date|datum)? beginn eintritt\w* ab"),
    "posted": _any(r"(?:date_)?posted(?:_on)? published date datum veröffentlicht(?:_am)? online_seit"),
    "salary": _any(r"(?:salary|pay)(?:_range|_rate)? compensation gehalt vergütung entgelt(?:gruppe)?"),
}


@cache
def has_role(text: str) -> bool:
    return bool(ENGLISH_ROLE.search(text) or GERMAN_ROLE.search(text) or GENDERED.search(text))
