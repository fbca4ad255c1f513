#include "core/push/form.h"

#include "core/base/text.h"
#include "core/http/path.h"

namespace velocity::push {

Form parse_form(std::string_view text) {
  Form form;
  while (!text.empty() && form.size() < kFormFieldsMax) {
    std::string_view field = take_until(text, '&');
    if (field.empty()) continue;
    std::string name = url_decode(take_until(field, '='), ' ');
    form.emplace_back(std::move(name), url_decode(field, ' '));
  }
  return form;
}

const std::string* find_value(const Form& form, std::string_view name) {
  const auto found = std::ranges::find(form, name, &Form::value_type::first);
  return found != form.end() ? &found->second : nullptr;
}

}  // namespace velocity::push
