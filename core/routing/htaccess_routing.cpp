// The Decider's dealings with .htaccess files. They come after the site's rules and before its
// routing, and then they judge whatever file that has chosen.
#include "core/htaccess/engine/resolver.h"
#include "core/http/path.h"
#include "core/routing/decision.h"
#include "core/routing/names.h"

namespace velocity {
namespace {

bool is_htaccess_refusal(const htaccess::Answer& answer) { return answer.status >= 400; }

}  // namespace

void Decider::begin_htaccess(const Visit& visit, Decision& decision) {
  if (decision.htaccess != nullptr) return;
  decision.htaccess = htaccess_;
  htaccess_->begin(visit);
}

bool Decider::follow_htaccess(const Visit& visit, Destination& destination, Decision& decision) {
  const bool is_rewritten = !rewritten_path_.empty();
  if (htaccess_ == nullptr || (!is_rewritten && htaccess_->is_unaffected(visit.path))) return true;
  begin_htaccess(visit, decision);
  if (is_rewritten) {
    // A rule must not lift a password. A preset only stands in for the site's own rewrites.
    auto answer = htaccess_->judge(visit.path);
    if (answer && (is_htaccess_refusal(*answer) || decision.rule->is_from_preset)) {
      return take_answer(std::move(*answer), decision);
    }
    htaccess_->note_rewrite(decision.query.value_or(""));
  }
  if (is_operators_choice(destination)) return true;

  const bool is_static = destination.ending == Rule::Ending::kStatic;
  const Router router{site_, htaccess_->lookup(), destination.target};
  auto answer = htaccess_->follow(destination.path, [&](std::string_view name) {
    return is_static ? !is_script_name(name) : router.is_exposed(name);
  });
  if (answer) return take_answer(std::move(*answer), decision);
  // A catch-all rewrite would hand /.env to the application.
  if (htaccess_->has_moved() && is_hidden_path(htaccess_->first_file())) {
    return take_answer({403}, decision);
  }
  take_destination(visit, destination, decision);
  return true;
}

// Then no .htaccess may lead elsewhere, though it may still refuse.
bool Decider::is_operators_choice(const Destination& destination) {
  FileLookup& files = htaccess_->lookup();
  if (destination.ending == Rule::Ending::kScript || destination.ending == Rule::Ending::kStatic) {
    if (kind_named_by(destination.path, files) == FileKind::kMissing) return true;
  }
  if (destination.target.empty()) return false;
  const Router router{site_, files, destination.target};
  const std::optional<Route> found = router.by_name(destination.path, scratch_);
  return found && !file_name_of(*found).empty() && router.is_spelt_out(file_name_of(*found));
}

void Decider::take_destination(const Visit& visit, Destination& destination, Decision& decision) {
  const htaccess::State& state = htaccess_->state();
  if (!htaccess_->has_met_files()) return;
  if (htaccess_->has_moved()) destination = {.moved_from = destination.path};
  destination.path = htaccess_path_ = state.uri;
  destination.lacks_index =
      state.kind == FileKind::kDirectory && state.uri.ends_with('/') && !state.sections.empty();

  const std::string_view suffix = query_suffix(decision.query ? url_ : visit.target);
  if (state.query == suffix.substr(suffix.empty() ? 0 : 1)) return;
  url_ = state.query.empty() ? "" : '?' + state.query;
  decision.query = std::string_view{url_}.substr(url_.empty() ? 0 : 1);
}

bool Decider::take_answer(htaccess::Answer answer, Decision& decision) {
  htaccess_answer_ = std::move(answer);
  decision.htaccess_answer = &htaccess_answer_;
  if (htaccess_answer_.location.empty()) {
    decision.route = route::Status{htaccess_answer_.status};
  } else {
    decision.route = route::Redirect{htaccess_answer_.status, htaccess_answer_.location};
  }
  return false;
}

bool Decider::judge_file(const Visit& visit, Decision& decision) {
  const std::string_view name = file_name_of(decision.route);
  if (htaccess_ == nullptr || name.empty()) return true;
  if (decision.htaccess == nullptr && name == visit.path) return true;  // It is unaffected.
  begin_htaccess(visit, decision);

  const auto* script = std::get_if<route::Script>(&decision.route);
  if (htaccess_->state().file() != name || !htaccess_->state().is_admitted) {
    if (name != visit.path) htaccess_->note_rewrite(htaccess_->state().query);
    auto answer = htaccess_->judge(std::string{name}.append(script ? script->path_info : ""));
    // A redirect would send all the paths of a front controller to one place.
    if (answer && is_htaccess_refusal(*answer)) return take_answer(std::move(*answer), decision);
    if (htaccess_->state().file() != name) return take_answer({503}, decision);  // It just changed.
  }
  auto answer =
      htaccess_->check_use(script ? htaccess::Content::kScript : htaccess::Content::kFile);
  return !answer || take_answer(std::move(*answer), decision);
}

// Judges `routed_path_`. A site's password holds for its upstreams too. A ban on dot files does
// not: it protects the root's own, and Vite serves /node_modules/.vite/.
void Decider::judge_proxied(const Visit& visit, Decision& decision) {
  if (htaccess_ == nullptr) return;
  begin_htaccess(visit, decision);
  const std::string_view path = routed_path_;
  const std::size_t dot = path.find("/.");
  auto answer = htaccess_->judge(dot == std::string_view::npos ? path : path.substr(0, dot + 1));
  if (answer && is_htaccess_refusal(*answer)) {
    take_answer(std::move(*answer), decision);
  } else {
    decision.htaccess = nullptr;  // It has no say in the response.
  }
}

void Decider::find_error_document(const Visit& visit, Decision& decision) {
  using Kind = htaccess::ErrorDocument::Kind;
  const auto* status = std::get_if<route::Status>(&decision.route);
  if (decision.htaccess == nullptr || status == nullptr || status->gave_up != nullptr) return;
  const int code = status->code;
  auto [kind, text] = htaccess_->error_document(code);
  error_text_ = std::move(text);
  if (kind == Kind::kText) decision.error_text = error_text_;
  if (kind == Kind::kUrl) decision.route = route::Redirect{302, error_text_};
  if (kind != Kind::kPath) return;

  const Router router{site_, htaccess_->lookup(), ""};
  const auto is_exposed = [&](std::string_view name) { return router.is_exposed(name); };
  Decision shown = decision;
  const auto may_be_shown = [&] {
    Destination destination;
    take_destination(visit, destination, shown);
    shown.route = router.by_name(destination.path, scratch_).value_or(route::Status{code});
    const std::string_view name = file_name_of(shown.route);
    if (name != htaccess_->state().file()) return false;
    if (name != kIndexScript && !try_again(name, Refusals::kAll, visit, shown)) return false;
    const bool is_script = std::holds_alternative<route::Script>(shown.route);
    return !htaccess_->check_use(is_script ? htaccess::Content::kScript : htaccess::Content::kFile);
  };
  if (!htaccess_->follow_error_document(code, error_text_, is_exposed, may_be_shown)) return;
  decision = shown;
  decision.error_status = code;
  decision.cache = false;
}

bool Decider::allows_sibling(Visit visit, std::string_view path) {
  if (htaccess_ == nullptr || htaccess_->is_unaffected(path)) return true;
  visit.path = path;
  htaccess_->begin(visit);
  if (const auto answer = htaccess_->judge(path)) return !is_htaccess_refusal(*answer);
  return !htaccess_->check_use(htaccess::Content::kFile);
}

}  // namespace velocity
