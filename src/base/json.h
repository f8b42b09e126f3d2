#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/enum_names.h"
#include "base/units.h"

namespace muster {

using Json = nlohmann::json;

/// Job names and logs may hold any bytes; those that are not UTF-8 are replaced.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// For text from anyone else. Copying a value recurses, so one that is nested too deeply is an input Error.
Json parse_untrusted(std::string_view text);

inline void to_json(Json& json, Money money) { json = money.micros; }
inline void from_json(const Json& json, Money& money) { money.micros = json; }

}  // namespace muster

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

/// Seconds, with a fraction.
template <>
struct nlohmann::adl_serializer<muster::Duration> {
  static void to_json(json& out, muster::Duration value) {
    out = std::chrono::duration<double>(value).count();
  }
  static void from_json(const json& in, muster::Duration& value) {
    value = std::chrono::round<muster::Duration>(std::chrono::duration<double>(in.get<double>()));
  }
};

/// Seconds since 1970.
template <>
struct nlohmann::adl_serializer<muster::Time> {
  static void to_json(json& out, muster::Time value) { out = value.time_since_epoch(); }
  static void from_json(const json& in, muster::Time& value) {
    value = muster::Time(in.get<muster::Duration>());
  }
};

/// Declares the JSON form of a struct, so that only the one file that defines it pays to compile it.
#define MUSTER_DECLARE_JSON(Type)              \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value);  // NOLINT(bugprone-macro-parentheses): Type is a type

#define MUSTER_TO_JSON(member) json[#member] = value.member;
#define MUSTER_FROM_JSON(member) \
  if (const auto found = json.find(#member); found != json.end()) found->get_to(value.member);

/// Members that the JSON lacks keep their defaults, so a member can be added without a migration.
#define MUSTER_DEFINE_JSON(Type, ...)                                                      \
  void to_json(Json& json, const Type& value) {                                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MUSTER_TO_JSON, __VA_ARGS__))                 \
  }                                                                                        \
  void from_json(const Json& json, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(MUSTER_FROM_JSON, __VA_ARGS__))               \
  }

template <muster::NamedEnum E>
struct nlohmann::adl_serializer<E, void> {
  static void to_json(json& out, E value) { out = muster::name_of(value); }
  static void from_json(const json& in, E& value) { value = muster::named<E>(in.get<std::string>()); }
};
