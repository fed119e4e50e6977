-- Runs once, on an empty volume. Row-level security does not hold for a superuser.
\set password `cat "$OWNER_PASSWORD_FILE"`
CREATE ROLE endostudio LOGIN NOSUPERUSER NOBYPASSRLS PASSWORD :'password';
CREATE DATABASE endostudio OWNER endostudio;
REVOKE ALL ON DATABASE endostudio FROM PUBLIC;
