set -e
id "$username" >/dev/null 2>&1 || useradd "$username"
chown "$username" /export
printf '%s\n%s\n' "$password" "$password" | smbpasswd -s -a "$username"
exec smbd --foreground --no-process-group --debug-stdout
