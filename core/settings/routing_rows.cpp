#include "core/settings/routing_rows.h"

#include "core/http/path.h"
#include "core/http/syntax.h"
#include "core/routing/names.h"
#include "core/settings/entry.h"
#include "core/settings/rules.h"

namespace velocity::settings {
namespace {

// Yields it with a leading slash. It need not exist yet.
struct FileBelowRoot {
  using Type = std::string;
  bool is_script = false;
  std::string_view placeholder;

  [[nodiscard]] std::string allowed() const {
    return is_script ? "a .php file below the root" : "a file below the root";
  }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& /*base*/) const {
    std::string path;
    if (value.shape != Value::Shape::kText ||
        !normalise_path('/' + encode_path(trim(value.text)), path) || path.ends_with('/') ||
        (is_script && !is_script_name(path))) {
      return refuse(value, allowed());
    }
    return path;
  }
  static std::string show(const Type& path) { return path; }
};

constexpr FileBelowRoot kScriptBelowRoot{.is_script = true};

// "all" yields an empty list. One that was written empty could also mean none, and is refused.
template <class Kind>
struct AllOr : ListOf<Kind> {
  [[nodiscard]] std::string allowed() const { return "all, or " + ListOf<Kind>::allowed(); }
  [[nodiscard]] Result<typename ListOf<Kind>::Type> read(const Value& value,
                                                         const std::string& base) const {
    if (equals_ignoring_case(trim(value.text), "all")) return {};
    auto list = ListOf<Kind>::read(value, base);
    if (list && list->empty()) return refuse(value, "all, or a list of at least one");
    return list;
  }
};

struct FrontControllers {
  using Type = std::vector<FrontController>;
  std::string_view placeholder;

  static std::string allowed() { return "a map of regular expressions to scripts"; }
  static Result<Type> read(const Value& value, const std::string& base) {
    if (!is_map(value)) return refuse(value, allowed());
    Type controllers;
    for (const Value& item : value.items) {
      auto path = Expression::read(text_value(item.name), base);
      if (!path) return fail(path.error());
      auto script = kScriptBelowRoot.read(item, base);
      if (!script) return fail("{}: {}", item.name, script.error().message);
      controllers.push_back({std::move(*path), std::move(*script)});
    }
    return controllers;
  }
  static std::string show(const Type& controllers) {
    std::vector<std::string> lines;
    for (const auto& [path, script] : controllers) lines.push_back(path.text() + " to " + script);
    return ListOf<Text>::show(lines);
  }
};

// A key may name several statuses, as in "500, 502, 503".
struct ErrorPageMap {
  using Type = std::map<int, std::string>;
  std::string_view placeholder;

  static std::string allowed() {
    return "a map of statuses from 400 to 599 to files below the root";
  }
  static Result<Type> read(const Value& value, const std::string& base) {
    if (!is_map(value)) return refuse(value, allowed());
    Type pages;
    for (const Value& item : value.items) {
      if (item.shape == Value::Shape::kNull) continue;
      const auto statuses =
          SomeOf<Number>{{.least = 400, .most = 599}}.read(text_value(item.name), base);
      if (!statuses) return fail(statuses.error());
      const auto path = FileBelowRoot{}.read(item, base);
      if (!path) return fail("{}: {}", item.name, path.error().message);
      if (is_php_source_name(*path)) {
        return fail("{}: {} is PHP; the page must be a static file, since PHP may be what failed",
                    item.name, *path);
      }
      for (const auto status : *statuses) {
        if (!pages.emplace(status, *path).second) return fail("{}: set twice; keep one", status);
      }
    }
    return pages;
  }
  static std::string show(const Type& pages) {
    std::vector<std::string> lines;
    for (const auto& [status, path] : pages) lines.push_back(fmt::format("{} {}", status, path));
    return ListOf<Text>::show(lines);
  }
};

// Yields the header's value, or "" for none.
struct Hsts {
  using Type = std::string;
  std::string_view placeholder;

  static std::string allowed() {
    return "seconds, a map with maxAge, includeSubDomains and preload, or the header's text";
  }
  static Result<Type> read(const Value& value, const std::string& base) {
    if (is_map(value)) return read_map(value, base);
    std::string text{trim(value.text)};
    if (const auto seconds = Number{}.read(value, base)) return max_age(*seconds);
    if (const auto on = Switch::read(value, base); on && !*on) return "";
    if (value.shape == Value::Shape::kText && text.empty()) return "";
    static const Pattern kForm = *Pattern::compile(R"((?i)^(?=.*\bmax-age="?\d)[ -~]{1,200}$)");
    if (!kForm.is_found_in(text)) return refuse(value, allowed());
    return text;
  }
  static std::string show(const Type& text) { return text; }

 private:
  static Type max_age(Number::Type seconds) {
    return seconds == 0 ? "" : fmt::format("max-age={}", seconds);
  }
  static Result<Type> read_map(const Value& value, const std::string& base) {
    std::optional<Number::Type> seconds;
    bool enabled = true;
    bool subdomains = false;
    bool preload = false;
    const Result<> read = read_keys(value, base,
                                    {{"maxAge", seconds, Number{}},
                                     {"includeSubDomains", subdomains, Switch{}},
                                     {"preload", preload, Switch{}},
                                     {"enabled", enabled, Switch{}}});
    if (!read) return fail(read.error());
    if (!enabled || value.items.empty() || seconds == 0U) return "";
    if (!seconds) return fail("maxAge: missing; a year is 31536000");
    return max_age(*seconds) + (subdomains ? "; includeSubDomains" : "") +
           (preload ? "; preload" : "");
  }
};

}  // namespace

std::vector<Setting> routing_rows() {
  return {
      row(&SiteSettings::rules, Rules{},
          {.key = "W.rules", .help = "Refusals, redirects, passwords and more, tried in order."}),
      row(&SiteSettings::reads_htaccess, Switch{},
          {.key = "W.htaccess", .help = "Obey the .htaccess files below the root."}),
      row(&SiteSettings::front_controllers, FrontControllers{},
          {.key = "W.frontControllers",
           .help = "Which script gets a path that names no file, tried in order.",
           .default_phrase = "index.php"}),
      row(&SiteSettings::fallback, FileBelowRoot{},
          {.key = "W.fallback", .help = "What answers such a path without a front controller."}),
      row(&SiteSettings::error_pages, ErrorPageMap{},
          {.key = "W.errorPages", .help = "What is sent for the server's own errors."}),
      row(&SiteSettings::scripts, AllOr<FileBelowRoot>{{kScriptBelowRoot}},
          {.key = "W.scripts",
           .help = "The scripts that may be asked for; others go to the front controller.",
           .default_phrase = "all"}),
      row(&SiteSettings::static_paths, AllOr<Expression>{},
          {.key = "Q.web.static.paths",
           .help = "The files that may be asked for; others go to the front controller.",
           .default_phrase = "all"}),
      row(&SiteSettings::static_max_age, Seconds{},
          {.key = "Q.web.static.maxAge", .help = "How long browsers may keep a static file."}),
      row(&SiteSettings::headers, HeaderFields{},
          {.key = "W.headers", .help = "Added to each response that lacks them."}),
      row(&SiteSettings::hsts, Hsts{},
          {.key = "W.hsts", .help = "Strict-Transport-Security, sent over HTTPS only."}),
  };
}

}  // namespace velocity::settings
