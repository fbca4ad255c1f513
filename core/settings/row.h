// Makes a row of the settings table from a field, the kind of value that it takes, and words.
#pragma once

#include <type_traits>

#include "core/settings/kinds.h"
#include "core/settings/table.h"

namespace velocity::settings {

template <class Field, class Type>
void store(Field& field, Type value) {
  if constexpr (std::is_same_v<Type, Pairs::Type>) {
    value.merge(field);  // So that one -d does not discard the file's other values.
  }
  field = static_cast<Field>(std::move(value));
}

template <class Kind, class Field>
std::string show(const Field& field) {
  if constexpr (requires { field.has_value(); }) {
    return field ? Kind::show(*field) : "";
  } else {
    return Kind::show(field);
  }
}

// `Owner` is Settings or one of its bases.
template <class Field, class Owner, class Kind>
Setting row(Field Owner::*field, Kind kind, const Description& description) {
  const auto assign = [field, kind](const Value& value, const std::string& base,
                                    Settings& settings) -> Result<> {
    auto checked = kind.read(value, base);
    if (!checked) return fail(checked.error());
    store(settings.*field, std::move(*checked));
    return {};
  };
  return {description, kind.placeholder, kind.allowed(), assign,
          [field](const Settings& settings) { return show<Kind>(settings.*field); }};
}

inline constexpr Path kDirectory{Path::Must::kBeDirectory};
inline constexpr Path kFile{Path::Must::kExist};

}  // namespace velocity::settings
