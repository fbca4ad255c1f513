#include "core/htaccess/engine/script_inputs.h"

#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::size_t kVariantBytesMax = 16 * kKiB;

void add_to_variant(std::string_view name, std::span<const Field> fields, ScriptInputs& inputs) {
  for (const Field& field : fields) {
    if (!inputs.may_be_cached) return;
    if (!equals_ignoring_case(field.name, name)) continue;
    inputs.cache_variant += fmt::format("{}:{}\n", name, field.value);
    inputs.may_be_cached = inputs.cache_variant.size() <= kVariantBytesMax;
  }
}

void add_variables(const State& state, std::vector<Field>& variables) {
  for (const auto& [name, value] : state.variables.all()) {
    const bool is_usual = name == "REDIRECT_STATUS" && value == "200";
    if (!is_usual && !name.empty() && !is_one_of('=', name)) variables.push_back({name, value});
  }
  if (!state.previous_uri.empty()) variables.push_back({"REDIRECT_URL", state.previous_uri});
  if (!state.user.empty()) variables.push_back({"AUTH_TYPE", "Basic"});
}

// Such a rule takes effect on the way out of the cache, which must still abide by it. Its condition
// may need the response, and is taken to hold.
void respect_in_cache(const HeaderRule& rule, std::span<const Field> fields, ScriptInputs& inputs) {
  const bool is_vary = equals_ignoring_case(rule.name, "Vary");
  if (!is_vary && !equals_ignoring_case(rule.name, "Cache-Control")) return;
  const std::string* value = constant_of(rule.value);
  if (value == nullptr) inputs.may_be_cached = false;
  for (std::string_view rest = value == nullptr ? std::string_view{} : *value; !rest.empty();) {
    const std::string_view word = trim(take_until(rest, ','));
    if (contains_ignoring_case(std::array{"*", "private", "no-store", "no-cache"}, word)) {
      inputs.may_be_cached = false;
    } else if (is_vary && !equals_ignoring_case(word, "Accept-Encoding")) {
      add_to_variant(word, fields, inputs);
    }
  }
}

}  // namespace

ScriptInputs script_inputs_of(Evaluator& evaluator) {
  const State& state = evaluator.state();
  ScriptInputs inputs;
  add_variables(state, inputs.variables);
  for (const Section* section : state.sections) {
    for (const IniValue& ini : section->ini_values) {
      evaluator.note(ini.origin);
      inputs.ini_values.push_back({ini.name, ini.value});
    }
    for (const HeaderRule& rule : section->request_headers) {
      if (!inputs.fields) inputs.fields.emplace(evaluator.visit().fields);
      inputs.fields->apply(rule, evaluator);
      add_to_variant(rule.name, inputs.fields->all(), inputs);
      if (inputs.fields->is_overfull()) evaluator.give_up(rule.origin, "it makes too many headers");
    }
    for (const HeaderRule& rule : section->response_headers) {
      respect_in_cache(rule, evaluator.visit().fields, inputs);
    }
  }
  // RequestHeader may have taken away what tells the cache so.
  if (state.is_behind_password) inputs.may_be_cached = false;
  return inputs;
}

}  // namespace velocity::htaccess
