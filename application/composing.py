"""From a request to a mail: route, recipient, consent, template and variables."""

from dataclasses import dataclass

from application.live_catalog import LiveCatalog
from application.ports import Directory, RecipientTable, Renderer
from application.records import Particulars
from domain.addresses import address_problem
from domain.catalog import explain_mismatch
from domain.consent import Category, require_consent
from domain.failures import DeliveryError, Reason
from domain.footers import Footer, footer_for
from domain.mail import Mail
from domain.requests import Event, Invalid, Letter, Request, Source
from domain.templates import Template, languages_to_try, variables_for


@dataclass(frozen=True, slots=True)
class Draft:
    """A mail that has passed every check. It is rendered at the last moment, since a draft is far smaller."""

    email: str
    name: str
    template: Template
    variables: dict[str, object]
    footer: Footer | None


class Composer:
    def __init__(self, catalog: LiveCatalog, table: RecipientTable, outside: Directory, renderer: Renderer) -> None:
        self._catalog = catalog
        self._table = table
        self._outside = outside
        self._renderer = renderer

    async def draft(self, request: Request, particulars: Particulars) -> Draft:
        """Raises `DeliveryError`, having noted in `particulars` how far it came."""
        match content := request.content:
            case Letter():
                email, name, template = await self._address_letter(request, content, particulars)
            case Event():
                email, name, template = await self._address_event(request.service, content, particulars)
            case Invalid(failure):
                raise DeliveryError(failure.reason, failure.detail)
        particulars.language, particulars.template_revision = template.language, template.revision
        footer = footer_for(template.category, self._catalog.current.service(request.service).opt_out_text)
        return Draft(email, name, template, variables_for(template, content.variables, name), footer)

    def render(self, draft: Draft, mail_id: str) -> Mail:
        content = self._renderer.render(draft.template, draft.variables, draft.footer)
        return Mail(mail_id, draft.email, draft.name, content)

    def try_out(self, request: Request, letter: Letter) -> None:
        """Raises the `DeliveryError` that the letter's template would, if it were attempted now."""
        template = self._template_for(request, letter)
        self._renderer.render(template, variables_for(template, letter.variables, letter.name), None)

    def _template_for(self, request: Request, letter: Letter) -> Template:
        is_exact = request.origin.source is Source.HTTP
        languages = (letter.language,) if is_exact else languages_to_try(letter.language)
        return self._catalog.current.template(request.service, letter.template, languages)

    async def _address_letter(
        self, request: Request, letter: Letter, particulars: Particulars
    ) -> tuple[str, str, Template]:
        particulars.recipient = letter.email
        template = self._template_for(request, letter)
        if template.category is not Category.TRANSACTIONAL:
            known = await self._table.find_by_address(request.service, letter.email)
            for recipient in known or (None,):
                require_consent(recipient, template.category, template.topic)
        return letter.email, letter.name, template

    async def _address_event(self, name: str, event: Event, particulars: Particulars) -> tuple[str, str, Template]:
        catalog = self._catalog.current
        service, route = catalog.service(name), catalog.route(name, event.type)
        particulars.template = route.template

        recipient = await (self._outside if service.directory_url else self._table).find(service, event.user_id)
        if recipient is None:
            raise DeliveryError(Reason.UNKNOWN_RECIPIENT, "The recipient directory does not know this user.")
        if problem := address_problem(recipient.email):
            raise DeliveryError(Reason.INVALID_ADDRESS, f"The address in the recipient directory {problem}.")
        particulars.recipient = recipient.email
        require_consent(recipient, route.category, route.topic)

        own_language = languages_to_try(recipient.language) if recipient.language else ()
        template = catalog.template(name, route.template, (*own_language, service.default_language))
        if template.category is not route.category:
            raise DeliveryError(Reason.CATEGORY_MISMATCH, explain_mismatch(route, template))
        if route.topic is None:
            require_consent(recipient, template.category, template.topic)
        return recipient.email, recipient.name, template
