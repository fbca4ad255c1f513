#include "core/push/publication.h"

#include "core/http/syntax.h"

namespace velocity::push {
namespace {

constexpr std::string_view kPublicationKind = "publish 1";

}  // namespace

std::string encode_publication(const Publication& publication) {
  const auto& [application, directory, host, face, message] = publication;
  const auto letter = static_cast<char>(face);
  std::string packet;
  for (const std::string_view part : {kPublicationKind, application, directory, host, {&letter, 1}})
    packet.append(part.substr(0, part.find('\0'))).push_back('\0');
  return packet.append(message);
}

std::optional<Publication> decode_publication(std::string_view packet) {
  if (take_until(packet, '\0') != kPublicationKind) return std::nullopt;
  Publication publication;
  publication.application = take_until(packet, '\0');
  publication.directory = take_until(packet, '\0');
  publication.host = take_until(packet, '\0');
  const std::string_view face = take_until(packet, '\0');
  if (face.size() != 1 || !is_one_of(face[0], "mpe") || packet.size() > kRecordBytesMax)
    return std::nullopt;
  publication.face = static_cast<Publication::Face>(face[0]);
  publication.message = packet;
  return publication;
}

}  // namespace velocity::push
