#include "instances/cli/trial/trial_worker.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/codec/script_head.h"
#include "core/protocol/control.h"
#include "core/system/packets.h"

namespace velocity::trial {
namespace {

// A rewind is published in the ring and wakes nobody. Looking more often would disturb it.
constexpr Duration kRewindPollInterval = std::chrono::microseconds{250};
constexpr std::uint16_t kVisitorPort = 49152;

std::uint16_t server_port_of(const Question& question) {
  const std::string_view host = question.host;
  const std::size_t colon = host.rfind(':');
  const std::string_view port = colon == std::string_view::npos ? "" : host.substr(colon + 1);
  return parse_number<std::uint16_t>(port).value_or(question.secure ? 443 : 80);
}

void add_notes(std::string_view list, Loads& loads) {
  while (const std::optional<Note> note = take_note(list)) {
    if (note->kind == Note::Kind::kFile) loads.files.emplace(note->text);
    if (note->kind == Note::Kind::kClass) loads.classes.emplace(note->text);
    if (note->kind == Note::Kind::kPattern) loads.patterns.emplace(note->text);
    loads.cost += note->cost;
  }
}

// The final head replaces any interim one.
Result<> set_head(const std::string& text, Answer& answer) {
  std::vector<Field> scratch;
  const auto head = parse_script_head(text, scratch);
  if (!head) return fail(head.error());
  answer.status = head->status;
  answer.headers.clear();
  for (const auto& [name, value] : head->fields) {
    answer.headers.push_back({std::string{name}, std::string{value}});
  }
  return {};
}

}  // namespace

bool await_readable(int fd, Time deadline) {
  for (Duration left; (left = deadline - Clock::now()) > Duration::zero();) {
    const timespec limit{left / std::chrono::seconds{1}, (left % std::chrono::seconds{1}).count()};
    pollfd readable{fd, POLLIN, 0};
    if (::ppoll(&readable, 1, &limit, nullptr) > 0) return true;
  }
  return false;
}

Result<> Worker::await_hello(Time deadline) {
  const auto packet = receive(deadline);
  if (!packet) return fail(packet.error());
  if (*packet != bytes_of(control::Hello{})) return fail("the worker did not open with a hello");
  return {};
}

Result<Answer> Worker::ask(const Question& question, Duration patience) {
  const Time began_at = Clock::now();
  const Time deadline = began_at + patience;
  if (auto sent = send(question); !sent) return fail(sent.error());

  Answer answer;
  for (std::uint32_t seen = 0; (seen & Report::kScriptEnds) == 0;) {
    const auto flags = hear(answer, deadline);
    if (!flags && flags.error().code == ETIMEDOUT) {
      return fail("the script ran for more than {} s", in_seconds(patience));
    }
    if (!flags) return fail(flags.error());
    if ((seen & Report::kResponseEnds) == 0) answer.time = Clock::now() - began_at;
    seen |= *flags;
  }
  return await_rewind(answer, deadline).map([&] { return std::move(answer); });
}

Result<> Worker::send(const Question& question) {
  std::vector<Field> fields{{"Host", question.host}};
  for (const auto& [name, value] : question.headers) fields.push_back({name, value});
  const ScriptRequest request{.sequence = ++sequence_,
                              .secure = question.secure,
                              .by_cgi = question.by_cgi,
                              .remote_port = kVisitorPort,
                              .server_port = server_port_of(question),
                              .site = question.site,
                              .method = "GET",
                              .target = question.target,
                              .protocol = protocol_name(HttpVersion::k11),
                              .host = question.host,
                              .remote_address = question.remote_address,
                              .server_address = "127.0.0.1",
                              .document_root = question.document_root,
                              .script_name = question.script_name,
                              .path_info = question.path_info,
                              .rewritten_query = question.rewritten_query};
  if (!encode_script_request(request, fields, packet_)) return fail("the request is too large");
  if (send_packet(channel_.borrow(), packet_, {}, MSG_DONTWAIT) < 0) {
    return fail_errno("the request did not reach the worker");
  }
  return {};
}

Result<std::string_view> Worker::receive(Time deadline) {
  if (!await_readable(channel_.borrow(), deadline)) {
    return fail(Error{"the worker did not answer in time", ETIMEDOUT});
  }
  packet_.resize(sizeof(Report) + std::max(kNotesBytesMax, kReportTextBytesMax));
  PacketFds none;
  const ssize_t got = receive_packet(channel_.borrow(), packet_, none, MSG_DONTWAIT);
  if (got < 0) return fail_errno("cannot hear the worker");
  if (got == 0) return fail("the worker died");
  return std::string_view{packet_}.substr(0, got);
}

Result<std::uint32_t> Worker::hear(Answer& answer, Time deadline) {
  const auto packet = receive(deadline);
  if (!packet) return fail(packet.error());
  Report report;
  if (packet->size() < sizeof report) return fail("the worker sent a malformed report");
  packet->copy(reinterpret_cast<char*>(&report), sizeof report);

  const std::string_view text = packet->substr(sizeof report);
  if (report.flags == Report::kNotes) add_notes(text, answer.loads);
  if ((report.flags & Report::kRetires) != 0) answer.retirement = text;
  return copy_output(report, answer).map([&] { return report.flags; });
}

Result<> Worker::copy_output(const Report& report, Answer& answer) {
  const std::uint64_t bytes = std::uint64_t{report.head_bytes} + report.body_bytes;
  if (bytes == 0) return {};
  const auto output = ring_.borrow(report.offset, bytes);
  if (!output) return fail("the worker named bytes outside its ring");
  const std::string head{output->substr(0, report.head_bytes)};
  answer.body += output->substr(report.head_bytes);
  ring_.give_back(bytes);
  if (answer.body.size() > kBodyBytesMax) {
    return fail("the body is larger than {} MiB", kBodyBytesMax / kMiB);
  }
  return head.empty() ? Result<>{} : set_head(head, answer);
}

Result<> Worker::await_rewind(Answer& answer, Time deadline) {
  while (rewinds_ && !answer.retirement) {
    answer.rewind = ring_.rewind_cost(sequence_);
    if (answer.rewind) break;
    if (Clock::now() > deadline) return fail("the worker did not rewind in time");
    if (!await_readable(channel_.borrow(), Clock::now() + kRewindPollInterval)) continue;
    if (auto heard = hear(answer, deadline); !heard) return fail(heard.error());
  }
  return {};
}

}  // namespace velocity::trial
