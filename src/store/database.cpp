#include "store/database.h"

#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include <array>

#include "embedded/store.h"

namespace muster {
namespace {

/// Step n takes a file from version n to version n + 1. A released step is never edited.
constexpr std::array migrations{embedded::schema_1_sql};

Error failure(const SQLite::Exception& cause) {
  const bool damaged = cause.getErrorCode() == SQLITE_CORRUPT || cause.getErrorCode() == SQLITE_NOTADB;
  return Error(
      fmt::format("the cluster's records cannot be read or saved: {}", cause.what()),
      damaged ? "Pause the cluster, move state/muster.db out of its data folder, and resume. That loses only "
                "the history of jobs and nodes."
              : "Check that the disk has room.");
}

}  // namespace

Database::Database(const std::string& path) try
    : connection_(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX, 10'000) {
  const std::size_t version = connection_.execAndGet("PRAGMA user_version").getUInt();
  if (version > migrations.size())
    throw Error("the cluster's records are from a newer muster", "Use that version.");
  connection_.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
  for (auto step = version; step < migrations.size(); ++step) {
    SQLite::Transaction all_or_nothing(connection_);
    connection_.exec(fmt::format("{}; PRAGMA user_version = {}", migrations.at(step), step + 1));
    all_or_nothing.commit();
  }
} catch (const SQLite::Exception& cause) {
  throw failure(cause);
}

void Database::with_statement(const std::string& sql, const std::function<void(SQLite::Statement&)>& use) {
  const std::scoped_lock one_user(mutex);
  try {
    auto& statement = statements_.try_emplace(sql, connection_, sql).first->second;
    statement.tryReset();
    use(statement);
  } catch (const SQLite::Exception& cause) {
    throw failure(cause);
  }
}

}  // namespace muster
