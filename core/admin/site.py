"""Django's admin, for the operator. It shows every user's work, which the pages and the API do not."""

from django.contrib.admin import AdminSite
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.models import Group

from core.accounts.models import ApiToken, SignInLink, User
from core.admin import briefings, records, runs
from core.board.models import Message
from core.briefings.models import Briefing
from core.llm.models import ModelCall
from core.runs.models import AgentRun, Attempt, JournalEntry, Notice, Run, Wait
from core.sandboxes.models import Host

site = AdminSite()
site.site_header = site.site_title = "Readyroom admin"

site.register(User, UserAdmin)
site.register(Group, GroupAdmin)
site.register([ApiToken, SignInLink], records.SecretAdmin)
site.register(Briefing, briefings.BriefingAdmin)
site.register(Run, runs.RunAdmin)
site.register(AgentRun, runs.AgentRunAdmin)
site.register(Attempt, records.AttemptAdmin)
site.register(JournalEntry, records.JournalEntryAdmin)
site.register(Notice, records.NoticeAdmin)
site.register(Wait, records.WaitAdmin)
site.register(Message, records.MessageAdmin)
site.register(ModelCall, records.ModelCallAdmin)
site.register(Host, records.HostAdmin)
