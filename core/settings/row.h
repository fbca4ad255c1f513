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

// The struct that a field lies in gives its scope.
template <class Owner>
inline constexpr Scope kScopeOf =
    std::is_same_v<Owner, SiteSettings> || std::is_same_v<Owner, MercureSettings> ||
            std::is_same_v<Owner, PusherSettings>
        ? Scope::kSite
    : std::is_base_of_v<Owner, ApplicationSettings> ? Scope::kApplication
                                                    : Scope::kServer;

template <class Field, class Owner>
auto& field_in(auto& scopes, Field Owner::*field) {
  if constexpr (std::is_same_v<Owner, Scopes>) {
    return scopes.*field;
  } else if constexpr (std::is_same_v<Owner, MercureSettings>) {
    return scopes.site.push.mercure.*field;
  } else if constexpr (std::is_same_v<Owner, PusherSettings>) {
    return scopes.site.push.pusher.*field;
  } else if constexpr (kScopeOf<Owner> == Scope::kSite) {
    return scopes.site.*field;
  } else if constexpr (kScopeOf<Owner> == Scope::kApplication) {
    return scopes.application.*field;
  } else {
    return scopes.server.*field;
  }
}

template <class Field, class Owner, class Kind>
Setting row(Field Owner::*field, Kind kind, const Description& description) {
  const auto assign = [field, kind](const Value& value, const std::string& base,
                                    Scopes& scopes) -> Result<> {
    auto checked = kind.read(value, base);
    if (!checked) return fail(checked.error());
    store(field_in(scopes, field), std::move(*checked));
    return {};
  };
  return {description,
          kind.placeholder,
          kind.allowed(),
          kScopeOf<Owner>,
          assign,
          [field](const Scopes& from, Scopes& to) { field_in(to, field) = field_in(from, field); },
          [field](const Scopes& scopes) { return show<Kind>(field_in(scopes, field)); }};
}

inline constexpr Path kDirectory{Path::Must::kBeDirectory};
inline constexpr Path kFile{Path::Must::kExist};

}  // namespace velocity::settings
