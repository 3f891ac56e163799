CREATE TABLE deliveries (key text PRIMARY KEY, sent_at timestamptz);
CREATE TABLE recipients (user_id text PRIMARY KEY, email text NOT NULL, name text NOT NULL, opted_out text NOT NULL);
