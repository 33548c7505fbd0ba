# Alert titles in the style of Wazuh, Sigma and Suricata, written and labelled by a model.
# Each attack is listed under a pattern for the names of the files that answer it.
attacks:
  web-shell:
    - Possible web shell execution, the web server process started a command interpreter after a POST request
    - "Webshell detected: file created in the web directory contains PHP functions that run system commands"
    - File modified in /var/www/html by the Apache user, the content looks like a web shell (multiple events from same source ip)
    - IIS worker process w3wp.exe spawned cmd.exe
    - Suspicious server component installed T1505.003
  spray:
    - Multiple Windows logon failures for different accounts from one address, possible password spraying attack
    - "Office 365: password spray activity against the tenant from an anonymous proxy"
    - "vsftpd: FTP brute force (multiple failed logins) from the same source"
  ransomware:
    - Multiple files were renamed with a new extension in a short time, possible ransomware activity
    - "Windows Defender: ransomware behaviour blocked by controlled folder access"
    - Volume shadow copies deleted with vssadmin.exe
  phishing:
    - "Office 365: phishing and malware events from Exchange Online Protection, user clicked a link"
    - User reported a suspected phishing email with an attachment
  Scheduled-Task:
    - A scheduled task was created on a domain controller by a non-administrative user
    - schtasks.exe registered a job that runs at logon T1053.005
  Process-Injection:
    - "Sysmon: remote thread created in another process, possible process injection"
  Exfiltration:
    - Unusually long DNS queries to one domain, possible data exfiltration
    - Large outbound FTP transfer outside working hours T1048.003
  defacement:
    - Integrity checksum of the home page changed, the website may have been defaced
  DDOS:
    - High rate of SYN packets from many sources, possible DDoS against the load balancer
    - Possible denial of service attack on the public web server
  Powershell-Host:
    - PowerShell engine loaded by an unusual host process
  Privileged-Group:
    - A member was added to a privileged group in Active Directory
    - Domain Admins group changed
  Group-Policy:
    - A group policy object was modified outside the change window
  Boot-Configuration:
    - Boot configuration changed with bcdedit to turn off driver signing
  app-consent:
    - "Azure AD: user granted consent to an unverified application with mail permissions"
  token-theft:
    - Anomalous token use from an unfamiliar location, possible token theft
  VPN:
    - VPN login from a country where the company has no staff
  Worm:
    - Worm activity, one workstation connects to port 445 on hundreds of hosts
  Email.Compromise:
    - New inbox rule forwards invoices to an outside address, possible business email compromise
  Insider:
    - Departing employee copied customer files to a USB drive, possible insider threat
routine:
  - Wazuh agent started.
  - Wazuh agent disconnected.
  - Log file rotated.
  - New dpkg (Debian Package) installed.
  - Yum package updated.
  - Listened ports status (netstat) changed (new port opened or closed).
  - Windows logon success.
  - Windows workstation locked by the user
  - System time synchronised with the NTP server
  - DHCP lease renewed for a known client
  - Partition usage reached 90% (disk space monitor).
  - "Postfix: message delivered to the local mailbox"
  - "Nginx: worker process reloaded its configuration"
  - "Docker: container started"
  - "Systemd: service exited normally"
  - "MySQL: database startup message."
  - Print job completed
  - Nightly backup finished successfully
  - TLS certificate will expire in 30 days
  - "SCA summary: CIS benchmark score above 90%"
  - Antivirus definitions are up to date
  - Network interface link is up
  - Windows Update installed a cumulative patch
  - License activation succeeded
  - User changed their own password
  - Scheduled antivirus scan completed, no threats found
  - Firewall allowed an outbound HTTPS connection
  - SURICATA STREAM packet with invalid ack
  - Agent event queue is back to normal load.
  - Group policy settings were applied successfully
