"""Settings → MCP, for admins."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from core.accounts.access import require_admin
from core.catalog import mcp_actions, mcp_json, mcp_servers
from core.catalog.mcp_access import server_for, servers_for
from core.catalog.mcp_models import McpServer
from core.web.accounts.forms import posted, refusals_in
from core.web.accounts.mcp_forms import form_for
from core.web.request import SignedIn


@require_safe
def index(request: SignedIn) -> HttpResponse:
    return render(request, "accounts/mcp.html", {"servers": servers_for(request.user).values()})


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("credential", "text")
def edit(request: SignedIn, kind: str = "", name: str = "") -> HttpResponse:
    require_admin(request.user)
    known = server_for(request.user, name) if name else None
    if known:
        kind = "remote" if known.server.url else "stdio"
    form = form_for(kind, known, posted(request))
    if form.is_valid():
        with refusals_in(form):
            if kind == "paste":
                saved = mcp_actions.add_servers(mcp_json.parse(form.cleaned_data["text"]))
            else:
                saved = [mcp_actions.save_server(**{"name": name} | form.cleaned_data, is_new=not known)]
            for server in saved:
                _tell(request, server, f"Saved {server}. ")
            # With htmx a refused form keeps the credential as typed, though the answer never holds it.
            done = reverse("mcp-settings")
            return HttpResponseClientRedirect(done) if "HX-Request" in request.headers else redirect(done)
    return render(request, "accounts/mcp_server.html", {"form": form, "kind": kind, "name": name})


@require_POST
def test(request: SignedIn, name: str) -> HttpResponse:
    server = server_for(request.user, name).server
    if server.url:
        mcp_actions.test_server(server)
    _tell(request, server, f"Tested {server}. " if server.url else "")
    return redirect(f"{reverse('mcp-settings')}?open={name}")


@require_POST
def remove(request: SignedIn, name: str) -> HttpResponse:
    mcp_actions.remove_server(server_for(request.user, name).server)
    messages.success(request, f"Removed {name}.")
    return redirect("mcp-settings")


def _tell(request: SignedIn, server: McpServer, first: str) -> None:
    if server.problem:
        messages.warning(request, f"{first}The test failed: {server.problem}")
    elif server.url:
        count = len(server.tools)
        messages.success(request, f"{first}It answers, with {count} tool{pluralize(count)}.")
    elif warning := mcp_servers.warning(server):
        messages.warning(request, f"{first}{warning}")
    else:
        messages.success(request, f"{first}It runs only in a sandbox: to test it, try an agent that has it.")


urlpatterns = [
    path("", index, name="mcp-settings"),
    path("add/", edit, {"kind": "remote"}, name="mcp-add"),
    path("add-stdio/", edit, {"kind": "stdio"}, name="mcp-add-stdio"),
    path("paste/", edit, {"kind": "paste"}, name="mcp-paste"),
    path("<slug:name>/edit/", edit, name="mcp-edit"),
    path("<slug:name>/test/", test, name="mcp-test"),
    path("<slug:name>/remove/", remove, name="mcp-remove"),
]
