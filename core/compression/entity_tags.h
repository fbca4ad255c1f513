// The entity tags of compressed responses: "abc" becomes W/"abc+br".
// It is weak, since the same text compresses in many ways. The mark lets the server give a script
// back exactly the tag that it made, for most scripts compare tags as strings.
// Clients that must send a strong tag take the W/ off, so a mark counts without it too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/compression/coding.h"

namespace velocity {

// A tag that is weak already stays as it is.
std::string mark_tag(std::string_view etag, Coding coding);

// The coding with which `tag` was made from `etag`, if it was.
std::optional<Coding> mark_on(std::string_view tag, std::string_view etag);

// As take_until(), but a separator within a tag's quotes is part of the tag.
std::string_view take_tag(std::string_view& list, char separator = ',');

// Whether a marked tag in this field stands for the version that it was made from. A range counts
// plain bytes, and so must never be granted to continue compressed ones.
bool reads_marks_in(const RequestHead& request, std::string_view field_name);

// A list of tags as they were before marking, or nothing if none is marked.
std::optional<std::string> unmark_tags(std::string_view list);
// The same for WebDAV's If, whose tags stand in brackets (RFC 4918, section 10.4).
std::optional<std::string> unmark_webdav_if(std::string_view conditions);

// The coding in which the client holds the version `etag`, going by If-None-Match.
std::optional<Coding> held_coding(const RequestHead& request, std::string_view etag);

}  // namespace velocity
