// The exchanges of an Http1Connection that stay open: upgrades, and responses without an end.
#include "core/codec/http1_writer.h"
#include "core/http/syntax.h"
#include "instances/server/transport/http1_connection.h"
#include "instances/server/transport/http_server.h"

namespace velocity {

// RFC 9110, section 7.8.
bool Http1Connection::can_upgrade() const {
  const RequestHead& head = request();
  const auto names_upgrade = [](const Field& field) {
    return equals_ignoring_case(field.name, "Connection") && lists_token(field.value, "upgrade");
  };
  return state_ == State::kAnswering && version_ == HttpVersion::k11 && !is_head_request_ &&
         !head.chunked && head.content_length.value_or(0) == 0 && head.find("Upgrade") &&
         std::ranges::any_of(head.fields, names_upgrade);
}

void Http1Connection::upgrade(const ResponseHead& head) {
  std::vector<Field> fields{head.fields.begin(), head.fields.end()};
  fields.push_back({"Connection", "Upgrade"});
  append_http1_head(socket().output().text(),
                    {.status = head.status, .reason = head.reason, .fields = fields},
                    {.keep_alive = true}, server().date());
  state_ = State::kUpgraded;
  response_ = {.allowance = BodyAllowance::unlimited(), .has_started = true};
  record().status = head.status;
  server().subscribers().add(*this);
  stay_open();
  socket().flush();
}

bool Http1Connection::admit_subscriber(unsigned sockets) {
  if (!server().subscribers().admit(*this, sockets)) return false;
  server().free_place(*this);
  return true;
}

// It is counted now, since its hours would say nothing about the server's speed.
void Http1Connection::stay_open() {
  is_last_request_ = true;
  server().count_answer(record());
  if (!is_reading()) timeout_.set(server().now());
}

Exchange& Http1Connection::release_request(Responder& responder) {
  responder_ = &responder;
  wishes_.released_request = true;
  server().close_record(*this, 0);
  socket().note_one_of_many();
  if (!is_reading()) timeout_.set(server().now());
  return *this;
}

// What could not be done while the handler, or a filter, was still on the stack.
void Http1Connection::catch_up() {
  if (wishes_.released_request) {
    drop_attachment();
    parser_.release();
    upload_.discard();
  }
  const std::string early_input = std::exchange(backlog_, {});
  const std::string_view unread =
      std::string_view{early_input}.substr(std::exchange(backlog_parsed_, 0));
  if (!wishes_.pauses_input) socket().resume_input();
  if (state_ == State::kUpgraded && responder_ != nullptr && !unread.empty()) {
    responder_->on_input(unread);
  }
  if (half_closed_at_ != kNever && responder_ != nullptr) on_input_end();
}

void Http1Connection::on_draining() {
  if (responder_ != nullptr) responder_->on_draining();
}

}  // namespace velocity
