"""The Files page. A path travels in the query, as bytes, so that any name on the disk can be named."""

import os
from collections.abc import Callable, Iterator
from functools import wraps
from typing import BinaryIO
from urllib.parse import parse_qs, quote

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from core.catalog.problems import printable
from core.files import access, actions
from core.lib.db import release
from core.lib.errors import Refused
from core.web.errors import problem
from core.web.request import SignedIn

PAGE = 100
PIECE = 2**20


def with_path(view: Callable[[SignedIn, str], HttpResponseBase]) -> Callable[[SignedIn], HttpResponseBase]:
    """Hand the view its path, and turn what the disk says into an answer."""

    @wraps(view)
    def wrapper(request: SignedIn) -> HttpResponseBase:
        query = parse_qs(request.META.get("QUERY_STRING", ""), errors="surrogateescape")
        try:
            return view(request, query.get("path", [""])[0])
        except Refused as refusal:
            return problem(request, 400, "That cannot be done", str(refusal))
        except (FileNotFoundError, NotADirectoryError):
            return problem(request, 404, "Not found", "No such file or folder. Links are not followed.")
        except FileExistsError:
            return problem(request, 409, "The name is taken", "There is already a file of that name.")
        except OSError as error:
            return problem(request, 400, "That cannot be done", f"{error.strerror or 'It timed out'}.")

    return wrapper


def _quoted(*names: str) -> str:
    return quote(os.fsencode("/".join(names)))


@require_safe
@with_path
def browse(request: SignedIn, path: str) -> HttpResponse:
    names = access.split(path)
    with access.opened_folder(request.user.pk, names) as folder:
        page = Paginator(access.names_in(folder), PAGE).get_page(request.GET.get("page"))
        entries = access.describe(folder, list(page))
    context = {
        "page": page,
        "entries": [(entry, _quoted(*names, entry.name)) for entry in entries],
        "trail": [(name, _quoted(*names[: depth + 1])) for depth, name in enumerate(names)],
        "here": _quoted(*names),
        "limit_mb": settings.MAX_UPLOAD_MB,
    }
    return render(request, "files/browse.html", context)


@require_safe
@with_path
def download(request: SignedIn, path: str) -> HttpResponseBase:
    file = access.open_file(request.user.pk, path)
    size = os.fstat(file.fileno()).st_size
    name = printable(access.split(path)[-1]).replace("\n", " ")
    # Whatever it is, a browser must save it and never show it as part of this site.
    headers = {"Content-Length": size, "Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(_first(file, size), content_type="application/octet-stream", headers=headers)


def _first(file: BinaryIO, size: int) -> Iterator[bytes]:
    """No more than was promised, though an agent may still be adding to the file."""
    with file:
        while piece := file.read(min(PIECE, size - file.tell())):
            yield piece


@require_http_methods(["GET", "PUT"])
@with_path
def upload(request: SignedIn, path: str) -> HttpResponse:
    """PUT stores the body. GET asks first whether the name is taken, which saves sending it twice."""
    if request.method == "GET":
        with access.located(request.user.pk, path) as (folder, name):
            return JsonResponse({"exists": bool(access.describe(folder, [name]))})
    actions.check_size(int(request.headers.get("Content-Length") or 0))
    release()
    pieces = iter(lambda: request.read(PIECE), b"")
    actions.store(request.user.pk, path, pieces, replace="replace" in request.GET)
    return HttpResponse(status=201)


@require_POST
@with_path
def delete(request: SignedIn, path: str) -> HttpResponse:
    actions.delete(request.user.pk, path)
    *folder, name = access.split(path)
    messages.success(request, f"Deleted {printable(name)}.")
    return redirect(f"{reverse('files')}?path={_quoted(*folder)}")
