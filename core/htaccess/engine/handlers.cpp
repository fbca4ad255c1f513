#include "core/htaccess/engine/handlers.h"

#include "core/htaccess/parser/syntax.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

using Property = ExtensionRule::Property;

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

// Hosting panels write many names for it, such as application/x-httpd-ea-php81.
bool stands_for_php(std::string_view name) {
  if (mentions(name, "source") || name.starts_with("text/")) return false;
  return mentions(name, "php") || mentions(name, "fcgi");
}

bool stands_for_program(std::string_view name) {
  return stands_for_php(name) || name.starts_with("proxy:") || mentions(name, "httpd-cgi") ||
         (name.ends_with("-script") && !is_one_of('/', name));
}

// The usual way to give pages a charset lists .php too, and is not meant to switch PHP off.
bool only_gives_charset(std::string_view type) {
  return type.starts_with("text/html") && mentions(type, "charset=");
}

// Null if none speaks of that extension, and empty if it has been removed.
const std::string* property_of(std::string_view extension, Property property,
                               Evaluator& evaluator) {
  const ExtensionRule* last = nullptr;
  for (const Section* section : evaluator.state().sections) {
    for (const ExtensionRule& rule : section->extension_rules) {
      if (rule.property == property && contains_ignoring_case(rule.extensions, extension)) {
        last = &rule;
      }
    }
  }
  if (last == nullptr) return nullptr;
  evaluator.note(last->origin);
  return &last->value;
}

// The handler, or else the type, which Apache then takes for one. Nothing if neither is stated.
std::optional<std::string_view> stated_handler(Evaluator& evaluator) {
  const State& state = evaluator.state();
  const std::string_view name = state.basename();
  const std::string_view extension = is_one_of('.', name) ? name.substr(name.rfind('.') + 1) : "";
  const std::string* set = evaluator.setting(&Section::handler);
  const std::string* forced = evaluator.setting(&Section::forced_type);
  const std::array candidates{state.handler.empty() ? nullptr : &state.handler, set,
                              property_of(extension, Property::kHandler, evaluator),
                              forced == nullptr || forced->empty() ? nullptr : forced,
                              property_of(extension, Property::kType, evaluator)};
  std::optional<std::string_view> stated;
  for (const std::string* candidate : candidates) {
    if (candidate == nullptr || only_gives_charset(*candidate)) continue;
    stated = *candidate;
    if (!candidate->empty() && *candidate != "none") break;
  }
  return stated;
}

}  // namespace

std::optional<Answer> check_script(Evaluator& evaluator) {
  const bool* is_on = evaluator.setting(&Section::runs_php);
  const auto handler = stated_handler(evaluator);
  if ((is_on != nullptr && !*is_on) || (handler && !stands_for_php(*handler))) {
    return Answer{.status = 403, .complaint = "a .htaccess switches PHP off for it"};
  }
  const bool* accepts = evaluator.setting(&Section::accepts_path_info);
  if (accepts != nullptr && !*accepts && !evaluator.state().path_info.empty()) return Answer{404};
  return std::nullopt;
}

std::optional<Answer> check_static_file(Evaluator& evaluator) {
  const auto handler = stated_handler(evaluator);
  if (!handler || !stands_for_program(*handler)) return std::nullopt;
  return Answer{.status = 403,
                .complaint = fmt::format("a .htaccess has it run by {:.100}, and only a .php file "
                                         "can be run",
                                         *handler)};
}

// Each extension has its say, as in app.css.gz.
Representation representation_of_file(Evaluator& evaluator) {
  const State& state = evaluator.state();
  Representation found;
  std::string_view type;
  std::string_view charset;
  bool is_stated = false;
  std::string_view extensions = state.basename();
  take_until(extensions, '.');
  while (!extensions.empty()) {
    const std::string_view extension = take_until(extensions, '.');
    const std::string* added = property_of(extension, Property::kType, evaluator);
    const std::string_view own = added ? *added : evaluator.files().media_type_of(extension);
    is_stated |= added != nullptr;
    if (!own.empty() && !stands_for_program(own)) type = own;
    if (const auto* each = property_of(extension, Property::kCharset, evaluator)) charset = *each;
    const std::string* encoding = property_of(extension, Property::kEncoding, evaluator);
    if (encoding == nullptr || encoding->empty()) continue;
    found.encoding.append(found.encoding.empty() ? "" : ", ").append(*encoding);
  }

  const std::string* forced = evaluator.setting(&Section::forced_type);
  for (const std::string* chosen : {forced, &state.media_type}) {
    if (chosen == nullptr || chosen->empty()) continue;
    type = *chosen;
    charset = {};
    is_stated = true;
  }
  if (charset.empty() && (type == "text/html" || type == "text/plain")) {
    if (const std::string* usual = evaluator.setting(&Section::default_charset)) charset = *usual;
  }
  if (!type.empty() && !charset.empty() && !mentions(type, "charset=")) {
    found.media_type = fmt::format("{}; charset={}", type, charset);
  } else if (is_stated) {
    found.media_type = type.empty() ? "application/octet-stream" : type;
  }
  return found;
}

}  // namespace velocity::htaccess
