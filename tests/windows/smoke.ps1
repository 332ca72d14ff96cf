<#
.SYNOPSIS
Installs etwmeter, checks that it measures real activity, reloads, repairs and uninstalls it.
.DESCRIPTION
For an elevated prompt on a disposable host that has never had etwmeter, in Windows PowerShell 5.1
or later. The logs, doctor's report and the last scrape are left in the folder given by -Results.
.EXAMPLE
.\smoke.ps1 -Msi etwmeter-0.1.0-windows-x86_64.msi -Results results
#>
#Requires -Version 5.1
#Requires -RunAsAdministrator
param(
    [Parameter(Mandatory = $true)] [string] $Msi,
    [Parameter(Mandatory = $true)] [string] $Results
)

Set-StrictMode -Version 3
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

$Msi = (Resolve-Path -LiteralPath $Msi).Path
$Results = (New-Item -ItemType Directory -Force -Path $Results).FullName
$Agent = "$env:ProgramFiles\etwmeter\etwmeter.exe"
$DataFolder = "$env:ProgramData\etwmeter"
$Config = "$DataFolder\etwmeter.yaml"
$Listen = '127.0.0.1:19464'
$Scraper = '192.0.2.1' # Reserved for examples, so the firewall rule admits nobody.
$Site = 'http://localhost:18080/'
$Packs = 'process', 'disk', 'dns', 'httpsys'
$Times = 5

function Assert-That([bool] $Holds, [string] $What) {
    if (-not $Holds) { throw "not true: $What" }
    Write-Host "ok: $What"
}

# Returns the exit code. The output goes to the log, and to the file of that name among the results.
function Invoke-Agent([string] $Name, [string[]] $Words) {
    # 5.1 makes an error of each line that a program writes to a redirected standard error.
    $ErrorActionPreference = 'Continue'
    & $Agent @Words 2>&1 | ForEach-Object { "$_" } | Tee-Object "$Results\$Name" | Out-Host
    $LASTEXITCODE
}

function Invoke-Installer([string] $Name, [string] $Words) {
    $line = "$Words /qn /norestart /l*v `"$Results\$Name.log`""
    $code = (Start-Process msiexec.exe -ArgumentList $line -Wait -PassThru).ExitCode
    Assert-That ($code -eq 0) "$Name ends with 0 (it gave $code)"
}

function Get-Page {
    $page = (Invoke-WebRequest "http://$Listen/metrics" -UseBasicParsing -TimeoutSec 10).Content
    Set-Content -LiteralPath "$Results\metrics.txt" -Value $page
    $page
}

# Adds up the series of a metric that have a label, which is given as on the page.
function Get-Sum([string] $Page, [string] $Metric, [string] $Label = '') {
    $sum = 0.0
    foreach ($line in [regex]::Matches($Page, "(?m)^$Metric(\{.*\})? (\S+)$")) {
        if ($line.Groups[1].Value.Contains($Label)) { $sum += [double] $line.Groups[2].Value }
    }
    $sum
}

function Wait-Sum([string] $Metric, [string] $Label, [double] $Least) {
    $deadline = (Get-Date).AddSeconds(60)
    while (($sum = Get-Sum (Get-Page) $Metric $Label) -lt $Least -and (Get-Date) -lt $deadline) {
        Start-Sleep -Seconds 1
    }
    Assert-That ($sum -ge $Least) "$Metric{$Label} reaches $Least (it is $sum)"
}

function Get-AgentSession {
    $sessions = logman.exe query -ets
    if ($LASTEXITCODE -ne 0) { throw "logman failed: $sessions" }
    $sessions -match '^etwmeter'
}

function Test-Process {
    # Only the first 50 programs of a minute get a label, so this goes first.
    $probe = Join-Path $env:TEMP 'smokeprobe.exe'
    Copy-Item -LiteralPath $env:ComSpec -Destination $probe
    1..$Times | ForEach-Object { & $probe /d /c exit }
    Remove-Item -LiteralPath $probe
    Wait-Sum windows_process_starts_total 'process_executable_name="smokeprobe.exe"' $Times
}

function Test-Disk {
    $before = Get-Sum (Get-Page) process_disk_io_bytes_total 'disk_io_direction="write"'
    $file = [IO.File]::Create((Join-Path $env:TEMP 'smokeprobe.bin'), 4096,
        [IO.FileOptions] 'WriteThrough, DeleteOnClose')
    try {
        $file.Write((New-Object byte[] 16MB), 0, 16MB)
        $file.Flush($true)
    } finally {
        $file.Dispose()
    }
    Wait-Sum process_disk_io_bytes_total 'disk_io_direction="write"' ($before + 16MB)
    Wait-Sum windows_disk_operation_duration_seconds_count 'windows_disk_operation="write"' 1
}

function Test-Dns {
    $before = Get-Sum (Get-Page) dns_lookup_duration_seconds_count
    # Names under .invalid never exist, and a failed lookup is timed like any other.
    1..$Times | ForEach-Object {
        Resolve-DnsName "smokeprobe$_.invalid" -Type A -QuickTimeout -ErrorAction SilentlyContinue
    } | Out-Null
    Wait-Sum dns_lookup_duration_seconds_count '' ($before + $Times)
}

function Test-Http {
    # HttpListener serves through HTTP.sys. Nothing else on the host answers with 202.
    $listener = New-Object Net.HttpListener
    $listener.Prefixes.Add($Site)
    $listener.Start()
    try {
        foreach ($number in 1..$Times) {
            $request = $listener.GetContextAsync()
            $reply = (New-Object Net.WebClient).DownloadStringTaskAsync("$Site$number")
            if (-not $request.Wait(10000)) { throw 'the request did not arrive' }
            $request.Result.Response.StatusCode = 202
            $request.Result.Response.Close()
            if (-not $reply.Wait(10000)) { throw 'the reply did not arrive' }
        }
    } finally {
        $listener.Close()
    }
    Wait-Sum http_server_request_duration_seconds_count 'http_response_status_code="202"' $Times
}

function Test-Health {
    $page = Get-Page
    foreach ($pack in $Packs) {
        Assert-That ((Get-Sum $page etwmeter_pack_up "pack=`"$pack`"") -eq 1) "$pack is up"
    }
    $lost = (Get-Sum $page etwmeter_session_events_lost_total) +
        (Get-Sum $page etwmeter_events_dropped_total)
    Assert-That ($lost -eq 0) "no event was lost ($lost)"
    $starts = Get-Sum $page windows_process_starts_total '"smokeprobe.exe"'
    Assert-That ($starts -eq $Times) "each start is counted once ($starts of $Times)"
}

function Test-Reload {
    Set-Content -LiteralPath $Config -Value 'packs: [no_such_pack]'
    Assert-That ((Invoke-Agent refused.txt service, reload) -eq 2) 'a bad file is refused'
    Test-Health

    Set-Content -LiteralPath $Config -Value @(
        "packs: [$($Packs -join ', '), memory]"
        "exporters: {prometheus: {listen: '$Listen'}}")
    Assert-That ((Invoke-Agent reload.txt service, reload) -eq 0) 'a good file is applied'
    Wait-Sum etwmeter_pack_up 'pack="memory"' 1
    Wait-Sum etwmeter_config_last_reload_successful '' 1
    Test-Health
}

function Get-Rule {
    Get-NetFirewallRule -DisplayName etwmeter -ErrorAction SilentlyContinue
}

function Wait-Agent([string] $What) {
    $deadline = (Get-Date).AddSeconds(60)
    while (($code = Invoke-Agent status.txt service, status) -ne 0 -and (Get-Date) -lt $deadline) {
        Start-Sleep -Seconds 1
    }
    Assert-That ($code -eq 0) $What
}

# What Wine cannot show.
function Test-Windows {
    $rules = @(Get-Rule)
    Assert-That ($rules.Count -eq 1 -and $rules[0].Enabled -eq 'True') 'there is one firewall rule'
    $from = ($rules[0] | Get-NetFirewallAddressFilter).RemoteAddress
    Assert-That ($from -eq $Scraper) "it admits only $Scraper (it admits $from)"

    $entries = Get-WinEvent -FilterHashtable @{ LogName = 'Application'; ProviderName = 'etwmeter' }
    Assert-That (@($entries | Where-Object Message -Like 'version * starts with *').Count -gt 0) `
        'the Event Log shows the start'

    $access = Get-Acl -LiteralPath $DataFolder
    Assert-That ($access.AreAccessRulesProtected -and $access.Access.Count -eq 3) `
        "only Windows, administrators and the service have the folder ($($access.Sddl))"

    $process = (Get-CimInstance Win32_Service -Filter "Name = 'etwmeter'").ProcessId
    Stop-Process -Id $process -Force
    Wait-Process -Id $process -Timeout 30 -ErrorAction SilentlyContinue
    Wait-Agent 'Windows restarts a service that was killed'

    $before = (Get-FileHash -LiteralPath $Config).Hash
    Invoke-Installer repair "/i `"$Msi`" REINSTALL=ALL REINSTALLMODE=amus"
    Wait-Agent 'the service answers after a repair'
    Assert-That ((Get-FileHash -LiteralPath $Config).Hash -eq $before) 'a repair keeps the edit'
    Assert-That (@(Get-Rule).Count -eq 1) 'a repair keeps the firewall rule'
}

if ((Test-Path -LiteralPath $Agent) -or (Test-Path -LiteralPath $DataFolder)) {
    throw 'this host has, or has had, etwmeter; the test would overwrite its configuration'
}
Invoke-Installer install "/i `"$Msi`" PACKS=$($Packs -join ',') LISTEN=$Listen FIREWALL=$Scraper"
try {
    Assert-That ((Invoke-Agent status.txt service, status) -eq 0) 'the service answers'
    Assert-That (@(Get-AgentSession).Count -gt 0) 'Windows lists its sessions'
    & $Agent doctor --format json -o "$Results\doctor.json"
    Assert-That ((Invoke-Agent doctor.txt doctor) -eq 0) 'doctor finds no fault'
    Test-Process
    Test-Disk
    Test-Dns
    Test-Http
    Test-Health
    Test-Reload
    Test-Windows
} finally {
    Copy-Item "$DataFolder\logs\*" $Results -ErrorAction Continue
    Invoke-Installer uninstall "/x `"$Msi`""
}
Assert-That (-not (Get-Service etwmeter -ErrorAction SilentlyContinue)) 'the service is gone'
Assert-That (-not (Test-Path -LiteralPath $Agent)) 'the program is gone'
Assert-That (@(Get-AgentSession).Count -eq 0) 'no session is left'
Assert-That (@(Get-Rule).Count -eq 0) 'the firewall rule is gone'
Assert-That (Test-Path -LiteralPath $Config) 'the configuration stays'
