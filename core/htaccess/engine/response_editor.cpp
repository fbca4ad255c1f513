#include "core/htaccess/engine/response_editor.h"

#include "core/htaccess/parser/syntax.h"
#include "core/http/date.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

const Stated<Expiry>* expiry_for(std::string_view type, const State& state) {
  const std::string exact = in_lower_case(trim(take_until(type, ';')));
  for (const std::string& key : {exact, exact.substr(0, exact.find('/')) + "/*", std::string{}}) {
    for (auto section = state.sections.rbegin(); section != state.sections.rend(); ++section) {
      const auto found = (*section)->expiries.find(key);
      if (found != (*section)->expiries.end()) return &found->second;
    }
  }
  return nullptr;
}

}  // namespace

Result<FieldList> ResponseEditor::edit(int status, std::span<const Field> fields, Content content) {
  State& state = inputs_.state;
  Evaluator evaluator{inputs_.visit, state, nullptr, inputs_.clock, inputs_.trace};
  FieldList list{fields};
  evaluator.set_response(status, list.all());

  if (content == Content::kFile) describe_file(list, evaluator);
  for (const std::string& cookie : state.cookies) list.add("Set-Cookie", cookie);
  if (content != Content::kServersOwn && status < 400) add_expiry(list, content, evaluator);
  for (const Section* section : state.sections) {
    for (const HeaderRule& rule : section->response_headers) {
      if (rule.is_for_errors_too || content != Content::kServersOwn) list.apply(rule, evaluator);
    }
  }
  for (const std::string& name : state.vary) list.merge("Vary", name);
  // The server has compressed the body, which `Header set Vary` knows nothing of.
  const auto names_codings = [](const Field& field) {
    return equals_ignoring_case(field.name, "Vary") && lists_token(field.value, "Accept-Encoding");
  };
  if (std::ranges::any_of(fields, names_codings) &&
      std::ranges::none_of(list.all(), names_codings)) {
    list.append("Vary", "Accept-Encoding");
  }

  if (!evaluator.failure().empty()) return fail("{}", evaluator.failure());
  if (list.is_overfull()) return fail("a .htaccess makes too many headers");
  return list;
}

void ResponseEditor::describe_file(FieldList& fields, Evaluator& evaluator) const {
  const auto& [type, encoding] = inputs_.representation;
  const auto usual = fields.find("Content-Type");
  if (usual && !usual->starts_with("multipart/byteranges")) {
    if (!type.empty()) fields.set("Content-Type", type);
    if (!encoding.empty()) fields.set("Content-Encoding", encoding);
  }
  const bool* sends_etag = evaluator.setting(&Section::sends_etag);
  if (sends_etag != nullptr && !*sends_etag) fields.remove("ETag");
}

void ResponseEditor::add_expiry(FieldList& fields, Content content, Evaluator& evaluator) const {
  const bool* is_on = evaluator.setting(&Section::expires);
  if (is_on == nullptr || !*is_on || fields.find("Expires")) return;
  // A 304 names no type, and a browser keeps the lifetime that it has.
  const auto type = fields.find("Content-Type");
  const Stated<Expiry>* expiry = type ? expiry_for(*type, inputs_.state) : nullptr;
  if (expiry == nullptr) return;

  const std::time_t now = inputs_.visit.time;
  std::optional<std::time_t> start = now;
  if (expiry->value.counts_from_change) {
    if (content != Content::kFile) return;
    start = parse_http_date(fields.find("Last-Modified").value_or(""));
  }
  if (!start) return;
  evaluator.note(expiry->origin);
  const std::time_t end = std::max(now, *start + expiry->value.period.count());
  fields.append("Cache-Control", fmt::format("max-age={}", end - now));
  fields.add("Expires", format_http_date(end));
}

bool ResponseEditor::allows_compression() const {
  const State& state = inputs_.state;
  if (!inputs_.representation.encoding.empty() || state.variables.find("no-gzip")) return false;
  for (const Section* section : state.sections) {
    for (const HeaderRule& rule : section->response_headers) {
      if (equals_ignoring_case(rule.name, "Content-Encoding")) return false;
      const bool is_unconditional = rule.condition.test == Condition::Test::kAll;
      if (is_unconditional && lists_token(leading_text(rule.value), "no-transform")) return false;
    }
  }
  return true;
}

bool may_edit_response(const State& state) {
  const auto edits = [](const Section* section) {
    return !section->response_headers.empty() || section->expires || section->sends_etag;
  };
  return std::ranges::any_of(state.sections, edits) || !state.vary.empty() ||
         !state.cookies.empty() || state.variables.find("no-gzip") != nullptr;
}

}  // namespace velocity::htaccess
